#pragma once
#include "formats/shell.hpp"
