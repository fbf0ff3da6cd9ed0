#pragma once
#include "suite/selection.hpp"
