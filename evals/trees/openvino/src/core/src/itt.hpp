#pragma once

#define OV_OP_SCOPE(region)
