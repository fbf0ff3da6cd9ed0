#pragma once
#include "store/stored_document.hpp"
