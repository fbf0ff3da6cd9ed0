#pragma once
#include "formats/unicode.hpp"
