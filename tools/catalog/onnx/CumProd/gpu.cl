// CumProd: a team of work items scans each line. The helpers come from support/lines.cl.

INLINE uint Ordered(Line line, uint step) {
    return ATTRIBUTE_REVERSE ? line.length - 1 - step : step;
}

// The reference, and the kernel for integers: one work item walks the line.
INLINE void Walk(Tensor x, Tensor y, Line line) {
    Product real = Factor(1.0f);
    ulong whole = 1;  // unsigned, so that it wraps
    for (uint step = 0; step < line.length; ++step) {
        const uint at = Ordered(line, step);
        if (x.type == Type_float || x.type == Type_half) {
            const Product next = Times(real, Factor(Get(x, line, at)));
            Put(y, line, at, ValueOf(ATTRIBUTE_EXCLUSIVE ? real : next));
            real = next;
            continue;
        }
        const uint4 position = line.start + at * line.direction;
        const uint from = Offset(x, position), to = Offset(y, position);
        const ulong next =
            whole * (x.type == Type_int ? ((__global int*)x.data)[from] : ((__global long*)x.data)[from]);
        if (y.type == Type_int) {
            ((__global uint*)y.data)[to] = ATTRIBUTE_EXCLUSIVE ? whole : next;
        } else {
            ((__global ulong*)y.data)[to] = ATTRIBUTE_EXCLUSIVE ? whole : next;
        }
        whole = next;
    }
}

// Each work item scans BLOCK neighbours, the team scans their totals, and each takes in what came before it.
INLINE void Scan(Tensor x, Tensor y, Line line, Team team) {
    Product carry = Factor(1.0f);
    for (uint tile = 0; tile < line.length; tile += BLOCK * team.parts) {
        const uint first = tile + BLOCK * team.part;
        Product running = Factor(1.0f), within[BLOCK];
        UNROLLED for (uint k = 0; k < BLOCK; ++k) {
            const float value = first + k < line.length ? Get(x, line, Ordered(line, first + k)) : 1.0f;
            const Product next = Times(running, Factor(value));
            within[k] = ATTRIBUTE_EXCLUSIVE ? running : next;
            running = next;
        }
        for (uint gap = 1; gap < team.parts; gap *= 2) {
            const Product other = ExchangeProduct(team, running, team.part - gap);
            running = team.part >= gap ? Times(other, running) : running;
        }
        running = Times(carry, running);
        const Product left = ExchangeProduct(team, running, team.part - 1);
        const Product before = team.part == 0 ? carry : left;
        carry = ExchangeProduct(team, running, team.parts - 1);
        UNROLLED for (uint k = 0; k < BLOCK; ++k) {
            if (first + k < line.length) {
                Put(y, line, Ordered(line, first + k), ValueOf(Times(before, within[k])));
            }
        }
    }
}

LAYER ext_cumprod(const __global INPUT0_TYPE* input,
                  const __global INPUT1_TYPE* axis_input,
                  __global OUTPUT0_TYPE* output) {
    const Tensor x = TENSOR(INPUT0, input), y = TENSOR(OUTPUT0, output);
    const long given = axis_input[INPUT1_OFFSET];
    // A kernel cannot report an axis that is out of range. It must still stay within its buffers.
    const Axis axis = AxisOf(x.dims, clamp(given < 0 ? given + RANKS[0] : given, 0L, 3L));
#ifndef REFERENCE
    __local float shared[GROUP_SIZE];
    if (x.type == Type_float || x.type == Type_half) {
        const Team team = TeamAlong(axis, shared);
        FOR_EACH_LINE(number, team) {
            Scan(x, y, LineOf(axis, number), team);
        }
        return;
    }
#endif
    for (uint number = get_global_id(0); number < Count(axis.starts); number += get_global_size(0)) {
        Walk(x, y, LineOf(axis, number));
    }
}
