// Det: Gaussian elimination with partial pivoting, in float. The helpers come from support/lines.cl.
// A small matrix lives in one work item's registers. A larger one is shared by a team, a column to each work item.
enum { GIVEN = FIXED_DIM(INPUT0_DIMS, HIGHEST_RANK - 1), SIZE = GIVEN > 0 ? GIVEN : 1, MOST_FOR_ONE = 5 };
// A custom layer has no scratch buffer, so the matrix must fit in its work-group's private memory.
typedef char Det_takes_at_most_512_rows_on_a_GPU[SIZE <= 512 ? 1 : -1];

INLINE float Entry(Tensor x, Tensor y, uint matrix, uint row, uint column) {
    const int4 index = (int4)(0, 1, 2, 3);
    const uint4 start = Position(y.dims, matrix);
    return Load(x,
                Offset(x,
                       select(select(start, (uint4)(row), index == HIGHEST_RANK - 2),
                              (uint4)(column),
                              index == HIGHEST_RANK - 1)));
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
INLINE float ByOne(Tensor x, Tensor y, uint matrix) {
    enum { N = SIZE <= MOST_FOR_ONE ? SIZE : 1 };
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

enum { WANTED = SIZE <= 8 ? 8 : SIZE <= 16 ? 16 : SIZE <= 32 ? 32 : SIZE <= 64 ? 64 : 256 };
enum { PARTS = WANTED < GROUP_SIZE ? WANTED : GROUP_SIZE, COLUMNS = (SIZE + PARTS - 1) / PARTS };

// What the owner of the pivot's column tells its team.
typedef struct {
    float pivot, factors[SIZE];
    int best;
} Step;

// Each step moves the rows up by one. The pivot's row is then always the first, and short columns stay in registers.
INLINE float ByTeam(Tensor x, Tensor y, uint matrix, uint part, __local Step* step) {
    float a[COLUMNS][SIZE];
    for (int own = 0; own < COLUMNS; ++own) {
        for (int row = 0; row < SIZE; ++row) {
            a[own][row] = Entry(x, y, matrix, row, min(own * PARTS + part, (uint)SIZE - 1));
        }
    }
    Product product = Factor(1.0f);
    for (int k = 0; k < SIZE; ++k) {
        const int rows = SIZE - k;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (part == k % PARTS) {
            const float* column = a[COLUMNS == 1 ? 0 : k / PARTS];
            float pivot = column[0];
            int best = 0;
            for (int row = 1; row < SIZE; ++row) {
                if (row < rows && IsBetterPivot(column[row], pivot)) {
                    pivot = column[row];
                    best = row;
                }
            }
            for (int row = 1; row < SIZE; ++row) {
                step->factors[row] = pivot == 0 ? 0 : (row == best ? column[0] : column[row]) / pivot;
            }
            step->pivot = pivot;
            step->best = best;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const int best = step->best;
        product = Times(product, Factor(best == 0 ? step->pivot : -step->pivot));
        for (int own = 0; own < COLUMNS; ++own) {
            const float first = a[own][0];
            float top = first;
            for (int row = 1; row < SIZE; ++row) {
                top = row == best ? a[own][row] : top;
            }
            for (int row = 1; row < SIZE; ++row) {
                a[own][row - 1] = (row == best ? first : a[own][row]) - step->factors[row] * top;
            }
        }
    }
    return ValueOf(product);
}

LAYER ext_det(const __global INPUT0_TYPE* input, __global OUTPUT0_TYPE* output) {
    __local Step steps[GROUP_SIZE / PARTS];
    const Tensor x = TENSOR(INPUT0, input), y = TENSOR(OUTPUT0, output);
    const uint count = Count(y.dims), id = get_local_id(0);
    if (SIZE <= MOST_FOR_ONE) {
        for (uint matrix = get_global_id(0); matrix < count; matrix += get_global_size(0)) {
            Store(y, Offset(y, Position(y.dims, matrix)), GIVEN ? ByOne(x, y, matrix) : 1);
        }
        return;
    }
    const Team team = {count, GROUP_SIZE / PARTS, id / PARTS, PARTS, id % PARTS, 1, 0};
    FOR_EACH_LINE(matrix, team) {
        const float determinant = ByTeam(x, y, min(matrix, count - 1), team.part, &steps[team.seat]);
        if (matrix < count && team.part == 0) {
            Store(y, Offset(y, Position(y.dims, matrix)), determinant);
        }
    }
}
#endif
