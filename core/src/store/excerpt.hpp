#pragma once
#include "store/run_details.hpp"
