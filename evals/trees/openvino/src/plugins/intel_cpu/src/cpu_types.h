#pragma once

enum class Type : uint8_t {
    Unknown,
    Eltwise,
    Roll,
    Interaction
};

enum class Algorithm : uint8_t {
    Default,
    EltwiseErf,
    EltwiseTanh,
};
