// Tensors of any type, read and written as floats, four elements for each work item. It follows elementwise.cl.
//
// A layer's XML defines GROUP_SIZE, which is its local work size, and may define one of two more names:
//   PORTABLE    no sub-groups or block reads, as on a device that lacks Intel's extensions
//   REFERENCE   the op's plain kernel; launch it with global="B*F*Y*X" and no local size
//
// Names here begin with a capital, so that no variable of an op's definition can hide one.
#if defined(HIGHEST_RANK) && HIGHEST_RANK > 4
#    error "A custom layer takes at most four dimensions."
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define LANES 16  // the one sub-group size that is good on every Intel GPU
#define BLOCK 4   // elements for each work item

#if defined(REFERENCE)
#    define LAYER __kernel void
// Some versions of PoCL claim cl_intel_subgroups without its block reads. They lack the extension for short.
#elif defined(cl_intel_subgroups_short) && defined(cl_intel_required_subgroup_size) && !defined(PORTABLE)
#    define SUB_GROUPS
#    define LAYER \
        __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1), intel_reqd_sub_group_size(LANES))) __kernel void
#else
#    define LAYER __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) __kernel void
#endif

enum { Type_float, Type_half, Type_int, Type_long, Type_char, Type_uchar };

// Every field but `data` is a constant, so the tests on them below cost nothing at run time.
typedef struct {
    __global void* data;
    int type;
    uint4 dims;
    uint4 pitches;  // 0 along an axis of size 1, which is therefore broadcast
} Tensor;

INLINE Tensor MakeTensor(__global void* data, int type, uint4 dims, uint4 pitches) {
    const Tensor tensor = {data, type, dims, select(pitches, (uint4)(0), dims == (uint4)(1))};
    return tensor;
}

#define FOUR(list) (uint4)((uint)list[0], (uint)list[1], (uint)list[2], (uint)list[3])
#define TENSOR(name, pointer)                             \
    MakeTensor((__global void*)(pointer + name##_OFFSET), \
               JOIN(Type_, name##_TYPE),                  \
               FOUR(name##_DIMS),                         \
               FOUR(name##_PITCHES))
// An input that may have fewer dimensions than the others. The plugin aligns them to the left, and ONNX to the right.
#define BROADCAST(name, pointer, rank) Raised(TENSOR(name, pointer), HIGHEST_RANK - (rank))
// Dimension 1, 2 or 3 of a list such as INPUT0_DIMS, as a number that can size an array, which INPUT0_DIMS[1] cannot.
// The list's commas split it into the arguments of a macro; the plugin ends it with one.
#define FIXED_DIM(dims, axis) PICK_DIM(axis, dims)
#define PICK_DIM(axis, b, f, y, x, end) ((axis) == 1 ? f : (axis) == 2 ? y : x)
// A float attribute, from the Define of its bits.
#define FLOAT_FROM(bits) as_float((int)(bits))

INLINE uint4 Inserted(uint4 values, int axis, uint value) {
    const int4 index = (int4)(0, 1, 2, 3);
    return select(select(values, values.s0012, index > axis), (uint4)(value), index == axis);
}

// The same elements, with an axis of size 1 put in.
INLINE Tensor Unsqueezed(Tensor tensor, int axis) {
    return MakeTensor(tensor.data, tensor.type, Inserted(tensor.dims, axis, 1), Inserted(tensor.pitches, axis, 0));
}

INLINE Tensor Raised(Tensor tensor, int axes) {
    UNROLLED for (int added = 0; added < 3; ++added) {
        if (added < axes) {
            tensor = Unsqueezed(tensor, 0);
        }
    }
    return tensor;
}

INLINE uint Sum(uint4 values) {
    return values.s0 + values.s1 + values.s2 + values.s3;
}

INLINE uint Count(uint4 shape) {
    return shape.s0 * shape.s1 * shape.s2 * shape.s3;
}

INLINE uint4 DensePitches(uint4 shape) {
    return (uint4)(shape.s1 * shape.s2 * shape.s3, shape.s2 * shape.s3, shape.s3, 1);
}

// The b, f, y and x of a shape's element number `index`.
INLINE uint4 Position(uint4 shape, uint index) {
    const uint4 pitches = DensePitches(shape);
    return (uint4)(index / pitches.s0, index / pitches.s1 % shape.s1, index / pitches.s2 % shape.s2, index % shape.s3);
}

INLINE uint Offset(Tensor tensor, uint4 position) {
    return Sum(tensor.pitches * position);
}

// vload_half and vstore_half work on devices that have no arithmetic on half.
INLINE float Load(Tensor tensor, uint offset) {
    switch (tensor.type) {
        case Type_float:
            return ((const __global float*)tensor.data)[offset];
        case Type_half:
            return vload_half(offset, (const __global half*)tensor.data);
        case Type_int:
            return ((const __global int*)tensor.data)[offset];
        case Type_long:
            return ((const __global long*)tensor.data)[offset];
        case Type_char:
            return ((const __global char*)tensor.data)[offset];
        default:
            return ((const __global uchar*)tensor.data)[offset];
    }
}

INLINE void Store(Tensor tensor, uint offset, float value) {
    switch (tensor.type) {
        case Type_float:
            ((__global float*)tensor.data)[offset] = value;
            break;
        case Type_half:
            vstore_half_rte(value, offset, (__global half*)tensor.data);
            break;
        case Type_int:
            ((__global int*)tensor.data)[offset] = value;
            break;
        case Type_long:
            ((__global long*)tensor.data)[offset] = value;
            break;
        default:
            ((__global uchar*)tensor.data)[offset] = (int)value;
    }
}

// BLOCK * lanes elements from `first` on, out of `count`. Neighbouring work items take neighbouring elements.
typedef struct {
    uint first, lane, lanes, count;
    bool is_sub_group;  // the lanes are one whole sub-group
} Block;

// Which element this work item's value number `k` is. In a tail, it may be past the count.
INLINE uint Place(Block block, uint k) {
    return block.first + block.lane + k * block.lanes;
}

#ifdef SUB_GROUPS
// A block read takes a whole, aligned block. A block write needs 16 bytes, and a read 4.
INLINE bool IsWhole(Block block, uint pitch, const __global void* start, uint alignment) {
    return block.is_sub_group && pitch == 1 && block.count >= BLOCK * LANES &&
           block.first <= block.count - BLOCK * LANES && (size_t)start % alignment == 0;
}
#    ifdef cl_khr_fp16
#        define HALF_BLOCKS
#    endif
#endif

// Reads a block of the run whose element i lies at origin + i * pitch. Values past its end are 0.
INLINE void ReadRun(Tensor tensor, uint origin, uint pitch, Block block, float* values) {
#ifdef SUB_GROUPS
    const __global uint* floats = (const __global uint*)tensor.data + origin + block.first;
    if (tensor.type == Type_float && IsWhole(block, pitch, floats, 4)) {
        vstore4(as_float4(intel_sub_group_block_read4(floats)), 0, values);
        return;
    }
#endif
#ifdef HALF_BLOCKS
    const __global ushort* halves = (const __global ushort*)tensor.data + origin + block.first;
    if (tensor.type == Type_half && IsWhole(block, pitch, halves, 4)) {
        vstore4(convert_float4(as_half4(intel_sub_group_block_read_us4(halves))), 0, values);
        return;
    }
#endif
    UNROLLED for (uint k = 0; k < BLOCK; ++k) {
        values[k] = Place(block, k) < block.count ? Load(tensor, origin + Place(block, k) * pitch) : 0;
    }
}

INLINE void WriteRun(Tensor tensor, uint origin, uint pitch, Block block, const float* values) {
#ifdef SUB_GROUPS
    __global uint* floats = (__global uint*)tensor.data + origin + block.first;
    if (tensor.type == Type_float && IsWhole(block, pitch, floats, 16)) {
        intel_sub_group_block_write4(floats, as_uint4(vload4(0, values)));
        return;
    }
#endif
#ifdef HALF_BLOCKS
    __global ushort* halves = (__global ushort*)tensor.data + origin + block.first;
    if (tensor.type == Type_half && IsWhole(block, pitch, halves, 16)) {
        intel_sub_group_block_write_us4(halves, as_ushort4(convert_half4_rte(vload4(0, values))));
        return;
    }
#endif
    UNROLLED for (uint k = 0; k < BLOCK; ++k) {
        if (Place(block, k) < block.count) {
            Store(tensor, origin + Place(block, k) * pitch, values[k]);
        }
    }
}

// For element-wise ops, with global="((B*F*Y*X+3)/4+127)/128*128" local="128": this work item's part of `shape`.
INLINE Block OwnBlock(uint4 shape) {
    const uint item = get_global_id(0);
    const Block block = {item / LANES * LANES * BLOCK, item % LANES, LANES, Count(shape), true};
    return block;
}

// Whether the tensor holds every element of `shape`, in order and with no padding.
INLINE bool IsDense(Tensor tensor, uint4 shape) {
    return all((tensor.pitches == DensePitches(shape)) | (shape == (uint4)(1)));
}

INLINE void ReadBlock(Tensor tensor, uint4 shape, float* values) {
    const Block block = OwnBlock(shape);
    if (IsDense(tensor, shape)) {
        ReadRun(tensor, 0, 1, block, values);
        return;
    }
    UNROLLED for (uint k = 0; k < BLOCK; ++k) {
        values[k] = Load(tensor, Offset(tensor, Position(shape, min(Place(block, k), block.count - 1))));
    }
}

INLINE void WriteBlock(Tensor tensor, const float* values) {
    const Block block = OwnBlock(tensor.dims);
    if (IsDense(tensor, tensor.dims)) {
        WriteRun(tensor, 0, 1, block, values);
        return;
    }
    UNROLLED for (uint k = 0; k < BLOCK; ++k) {
        if (Place(block, k) < block.count) {
            Store(tensor, Offset(tensor, Position(tensor.dims, Place(block, k))), values[k]);
        }
    }
}
