// Det: Gaussian elimination with partial pivoting, in float. The helpers come from support/lines.cl.
// A small matrix lives in one work item's registers, and a larger one in local memory, shared by a team.
enum { GIVEN = FIXED_DIM(INPUT0_DIMS, HIGHEST_RANK - 1), SIZE = GIVEN > 0 ? GIVEN : 1, MOST_IN_REGISTERS = 5 };
enum { ROW = SIZE | 1, LOCAL_FLOATS = 8000 };  // an odd row keeps a column out of one memory bank
// Beyond this, the matrix does not fit in the 32 KiB of local memory that every device has.
typedef char Det_takes_matrices_of_at_most_89_rows_on_a_GPU[SIZE * ROW <= LOCAL_FLOATS ? 1 : -1];

INLINE float Entry(Tensor x, Tensor y, uint matrix, uint row, uint column) {
    const int4 index = (int4)(0, 1, 2, 3);
    const uint4 start = Position(y.dims, matrix);
    return Load(x, Offset(x, select(select(start, (uint4)(row), index == HIGHEST_RANK - 2), (uint4)(column), index == HIGHEST_RANK - 1)));
}

INLINE bool IsBetterPivot(float candidate, float best) {
    return fabs(candidate) > fabs(best) || isnan(candidate);
}

#ifdef REFERENCE
INLINE float Determinant(float a[SIZE][SIZE]) {
    Product product = Factor(1.0f);
    for (int k = 0; k < SIZE; ++k) {
        int best = k;
        for (int row = k + 1; row < SIZE; ++row) {
            best = IsBetterPivot(a[row][k], a[best][k]) ? row : best;
        }
        for (int column = k; column < SIZE; ++column) {
            const float kept = a[k][column];
            a[k][column] = a[best][column];
            a[best][column] = kept;
        }
        product = Times(product, Factor(best == k ? a[k][k] : -a[k][k]));
        for (int row = k + 1; row < SIZE; ++row) {
            const float factor = a[k][k] == 0 ? 0 : a[row][k] / a[k][k];
            for (int column = k + 1; column < SIZE; ++column) {
                a[row][column] -= factor * a[k][column];
            }
        }
    }
    return ValueOf(product);
}

LAYER ext_det(const __global INPUT0_TYPE* input, __global OUTPUT0_TYPE* output) {
    const Tensor x = TENSOR(INPUT0, input), y = TENSOR(OUTPUT0, output);
    float a[SIZE][SIZE];
    for (int at = 0; at < SIZE * SIZE; ++at) {
        a[at / SIZE][at % SIZE] = Entry(x, y, get_global_id(0), at / SIZE, at % SIZE);
    }
    Store(y, Offset(y, Position(y.dims, get_global_id(0))), GIVEN ? Determinant(a) : 1);
}
#else
// Every index is a constant once the loops are unrolled, so rows are swapped by selection.
INLINE float InRegisters(Tensor x, Tensor y, uint matrix) {
    enum { N = SIZE <= MOST_IN_REGISTERS ? SIZE : 1 };
    float a[N][N];
    UNROLLED for (int at = 0; at < N * N; ++at) {
        a[at / N][at % N] = Entry(x, y, matrix, at / N, at % N);
    }
    Product product = Factor(1.0f);
    UNROLLED for (int k = 0; k < N; ++k) {
        UNROLLED for (int row = k + 1; row < N; ++row) {
            const bool swaps = IsBetterPivot(a[row][k], a[k][k]);
            product.s0 = swaps ? -product.s0 : product.s0;
            UNROLLED for (int column = k; column < N; ++column) {
                const float kept = a[k][column];
                a[k][column] = swaps ? a[row][column] : kept;
                a[row][column] = swaps ? kept : a[row][column];
            }
        }
        product = Times(product, Factor(a[k][k]));
        UNROLLED for (int row = k + 1; row < N; ++row) {
            const float factor = a[k][k] == 0 ? 0 : a[row][k] / a[k][k];
            UNROLLED for (int column = k + 1; column < N; ++column) {
                a[row][column] -= factor * a[k][column];
            }
        }
    }
    return ValueOf(product);
}

INLINE float InLocalMemory(Tensor x, Tensor y, uint matrix, Team team, __local float (*a)[ROW]) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = team.part; at < SIZE * SIZE; at += team.parts) {
        a[at / SIZE][at % SIZE] = Entry(x, y, matrix, at / SIZE, at % SIZE);
    }
    Product product = Factor(1.0f);
    for (uint k = 0; k < SIZE; ++k) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint best = k;
        const float first = a[k][k];
        float pivot = first;
        for (uint row = k + 1; row < SIZE; ++row) {
            if (IsBetterPivot(a[row][k], pivot)) {
                best = row;
                pivot = a[row][k];
            }
        }
        product = Times(product, Factor(best == k ? pivot : -pivot));
        // Column k stays as it is, since teammates may still be searching it.
        for (uint column = k + 1 + team.part; column < SIZE; column += team.parts) {
            const float kept = a[k][column];
            a[k][column] = a[best][column];
            a[best][column] = kept;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint row = k + 1 + team.part; row < SIZE; row += team.parts) {
            const float factor = pivot == 0 ? 0 : (row == best ? first : a[row][k]) / pivot;
            for (uint column = k + 1; column < SIZE; ++column) {
                a[row][column] -= factor * a[k][column];
            }
        }
    }
    return ValueOf(product);
}

enum { WANTED = SIZE <= 8 ? 4 : SIZE <= 16 ? 8 : SIZE <= 32 ? 16 : 32, FITTING = LOCAL_FLOATS / (SIZE * ROW) };
enum { MOST = FITTING >= 64 ? 64 : FITTING >= 32 ? 32 : FITTING >= 16 ? 16 : FITTING >= 8 ? 8 : FITTING >= 4 ? 4 : FITTING >= 2 ? 2 : 1 };
enum { TEAMS = SIZE <= MOST_IN_REGISTERS ? 1 : GROUP_SIZE / WANTED < MOST ? GROUP_SIZE / WANTED : MOST };

LAYER ext_det(const __global INPUT0_TYPE* input, __global OUTPUT0_TYPE* output) {
    __local float matrices[TEAMS][SIZE][ROW];
    const Tensor x = TENSOR(INPUT0, input), y = TENSOR(OUTPUT0, output);
    const uint count = Count(y.dims), id = get_local_id(0), parts = GROUP_SIZE / TEAMS;
    if (SIZE <= MOST_IN_REGISTERS) {
        for (uint matrix = get_global_id(0); matrix < count; matrix += get_global_size(0)) {
            Store(y, Offset(y, Position(y.dims, matrix)), GIVEN ? InRegisters(x, y, matrix) : 1);
        }
        return;
    }
    const Team team = {count, TEAMS, id / parts, parts, id % parts, 1, 0};
    FOR_EACH_LINE(matrix, team) {
        const float determinant = InLocalMemory(x, y, min(matrix, count - 1), team, matrices[team.seat]);
        if (matrix < count && team.part == 0) {
            Store(y, Offset(y, Position(y.dims, matrix)), determinant);
        }
    }
}
#endif
