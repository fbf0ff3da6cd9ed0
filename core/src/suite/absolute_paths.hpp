#pragma once
#include "suite/planner.hpp"
