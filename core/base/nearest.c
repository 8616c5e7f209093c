/* Guessing which word was meant. */
#include "base/text.h"

#include <string.h>

enum {
    LONGEST_WORD = 32
};

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

/* Edit distance, with two swapped neighbours counting as one edit. */
static int edit_distance(const char *a, const char *b)
{
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    int rows = (int)strnlen(a, LONGEST_WORD);
    int columns = (int)strnlen(b, LONGEST_WORD);
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + (ax_lower(a[i - 1]) != b[j - 1]));
            if (i > 1 && j > 1 && ax_lower(a[i - 1]) == b[j - 2] && ax_lower(a[i - 2]) == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *ax_nearest(const char *word, const char *const *candidates, size_t count)
{
    const char *nearest = NULL;
    int best = strlen(word) <= 4 ? 2 : 3;
    for (size_t i = 0; i < count; i++) {
        int distance = edit_distance(word, candidates[i]);
        if (distance < best) {
            best = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}
