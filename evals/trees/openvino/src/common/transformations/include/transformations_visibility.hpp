#pragma once

#define TRANSFORMATIONS_API
