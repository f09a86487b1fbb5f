// Work along an axis: a team of work items shares each line. It follows tensor.cl.
//
// A layer's work sizes can depend on its output's shape alone, and not on the axis. So the kernel forms the teams, and
// each work-group takes lines until none is left. Any global size is right, and one of BUSY or more is fast.
#define BUSY 65536  // work items that keep a GPU busy

// This work item's place in its work-group, which takes `across` lines at a time with `parts` work items on each.
typedef struct {
    uint lines, across, seat, parts, part;
    uint stride;            // between the local ids of two teammates
    __local float* shared;  // GROUP_SIZE floats
} Team;

INLINE uint PowerOfTwoFrom(uint least) {
    return least <= 1 ? 1 : 1u << (32 - clz(least - 1));
}

// `inner` lines lie side by side in memory: 1 for the last axis. Neighbouring work items read neighbouring memory.
INLINE Team TeamFor(uint lines, uint length, uint inner, __local float* shared) {
    const uint wanted = max(PowerOfTwoFrom(BUSY / max(lines, 1u)), inner == 1 ? (uint)LANES : 1u);
    const uint room = GROUP_SIZE / min(PowerOfTwoFrom(inner), (uint)LANES);
    const uint parts = min(min(wanted, room), PowerOfTwoFrom((length + BLOCK - 1) / BLOCK));
    const uint across = GROUP_SIZE / parts, id = get_local_id(0);
    const Team in_a_row = {lines, across, id / parts, parts, id % parts, 1, shared};
    const Team interleaved = {lines, across, id % across, parts, id / across, across, shared};
    return inner == 1 ? in_a_row : interleaved;
}

// Runs its body with `number` as each line of this team. The last may be past the end: its work items must still reach
// every Exchange, and store nothing.
#define FOR_EACH_LINE(number, team)                                                                \
    for (uint First = get_group_id(0) * team.across, number = First + team.seat; First < team.lines; \
         First += get_num_groups(0) * team.across, number = First + team.seat)

// The `value` of the teammate number `part`. Every work item of the work-group must call it.
INLINE float Exchange(Team team, float value, uint part) {
    if (team.parts == 1) {
        return value;
    }
    const uint id = get_local_id(0), source = id + ((part & (team.parts - 1)) - team.part) * team.stride;
#ifdef SUB_GROUPS
    if (team.parts * team.stride <= LANES) {
        return intel_sub_group_shuffle(value, source % LANES);
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    team.shared[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return team.shared[source];
}

// The lines of a shape along one axis.
typedef struct {
    uint4 direction;  // 1 at the axis
    uint4 starts;     // the shape, with 1 at the axis
    uint length, inner;
} Axis;

INLINE Axis AxisOf(uint4 shape, int axis) {
    const uint4 direction = select((uint4)(0), (uint4)(1), (int4)(0, 1, 2, 3) == axis);
    const Axis along = {
        direction, shape - direction * (shape - 1), Sum(direction * shape), Sum(direction * DensePitches(shape))};
    return along;
}

INLINE Team TeamAlong(Axis axis, __local float* shared) {
    return TeamFor(Count(axis.starts), axis.length, axis.inner, shared);
}

typedef struct {
    uint4 start, direction;
    uint length;
    bool exists;  // otherwise it reads as the last line, and takes no stores
} Line;

INLINE Line LineOf(Axis axis, uint number) {
    const uint last = Count(axis.starts) - 1;
    const Line line = {Position(axis.starts, min(number, last)), axis.direction, axis.length, number <= last};
    return line;
}

INLINE float Get(Tensor tensor, Line line, uint at) {
    return Load(tensor, Offset(tensor, line.start) + at * Offset(tensor, line.direction));
}

INLINE void Put(Tensor tensor, Line line, uint at, float value) {
    if (line.exists) {
        Store(tensor, Offset(tensor, line.start) + at * Offset(tensor, line.direction), value);
    }
}

// This work item's part of the BLOCK * parts elements from `tile` on.
INLINE Block BlockOf(Team team, Line line, uint tile) {
    const uint lanes = min(team.parts, (uint)LANES);
    const bool is_sub_group = team.stride == 1 && lanes == LANES;
    const Block block = {tile + team.part / lanes * lanes * BLOCK, team.part % lanes, lanes, line.length, is_sub_group};
    return block;
}

INLINE void GetBlock(Tensor tensor, Line line, Block block, float* values) {
    ReadRun(tensor, Offset(tensor, line.start), Offset(tensor, line.direction), block, values);
}

INLINE void PutBlock(Tensor tensor, Line line, Block block, const float* values) {
    if (line.exists) {
        WriteRun(tensor, Offset(tensor, line.start), Offset(tensor, line.direction), block, values);
    }
}

// A product as a fraction and a power of two. As a float, the product of one work item's part could overflow although
// the line's does not, and an earlier 0 would turn that into NaN.
typedef float2 Product;

INLINE Product Factor(float value) {
    int exponent;
    const float fraction = frexp(value, &exponent);
    return (Product)(fraction, isfinite(value) ? exponent : 0);
}

INLINE Product Times(Product a, Product b) {
    const float fraction = a.s0 * b.s0;
    const bool is_low = fabs(fraction) < 0.5f;
    return (Product)(is_low ? 2 * fraction : fraction, a.s1 + b.s1 - (is_low ? 1 : 0));
}

INLINE float ValueOf(Product product) {
    return ldexp(product.s0, (int)clamp(product.s1, -300.0f, 300.0f));
}

INLINE Product ExchangeProduct(Team team, Product product, uint part) {
    const float fraction = Exchange(team, product.s0, part);
    return (Product)(fraction, Exchange(team, product.s1, part));
}
