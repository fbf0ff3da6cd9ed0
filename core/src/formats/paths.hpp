#pragma once
#include "formats/files.hpp"
