/* Tic-tac-toe against an opponent who moves at random, and in half of the games first. The state
 * and the observation are both the board, and action 3 * row + column takes that square. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft_plugin.h>

enum { SIDE = 3, SQUARES = SIDE * SIDE, LINES = 8 };
enum { OPPONENT = -1, EMPTY = 0, PLAYER = 1 };

static bool has_line(const int32_t *board, int32_t mark)
{
    static const int lines[LINES][SIDE] = {{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {0, 3, 6},
                                           {1, 4, 7}, {2, 5, 8}, {0, 4, 8}, {2, 4, 6}};
    for (int i = 0; i < LINES; i++)
        if (board[lines[i][0]] == mark && board[lines[i][1]] == mark && board[lines[i][2]] == mark)
            return true;
    return false;
}

/* Lists the empty squares in rising order, and returns how many there are. */
static int find_open(const int32_t *board, int *open)
{
    int count = 0;
    for (int square = 0; square < SQUARES; square++)
        if (board[square] == EMPTY)
            open[count++] = square;
    return count;
}

static void judge(const int32_t *board, weft_outcome *outcome)
{
    int open[SQUARES];
    const int winner = has_line(board, OPPONENT) ? OPPONENT
                       : has_line(board, PLAYER) ? PLAYER
                                                 : EMPTY;
    outcome->reward = winner;
    outcome->done = winner != EMPTY || find_open(board, open) == 0;
}

static void reply(int32_t *board, weft_random *random)
{
    int open[SQUARES] = {0};
    const int count = find_open(board, open);
    board[open[random->below(random, count)]] = OPPONENT;
}

static void reset(void *state, weft_random *random)
{
    if (random->below(random, 2) == 1)
        reply(state, random);
}

/* A move to a square that is taken changes nothing, and gets no reply. */
static void step(void *state, int64_t action, weft_random *random, weft_outcome *outcome)
{
    int32_t *board = state;
    if (board[action] == EMPTY) {
        board[action] = PLAYER;
        judge(board, outcome);
        if (!outcome->done)
            reply(board, random);
    }
    judge(board, outcome);
}

static void observe(const void *state, void *observation)
{
    memcpy(observation, state, SQUARES * sizeof(int32_t));
}

static void legal(const void *observation, uint8_t *flags)
{
    const int32_t *board = observation;
    for (int square = 0; square < SQUARES; square++)
        flags[square] = board[square] == EMPTY;
}

static void write_board(const void *observation, char *text, size_t capacity)
{
    const int32_t *board = observation;
    char marks[SQUARES];
    for (int square = 0; square < SQUARES; square++)
        marks[square] = (char)(board[square] > 0 ? 'o' : board[square] < 0 ? 'x' : '-');
    snprintf(text, capacity, "%.3s\n%.3s\n%.3s\n", marks, marks + SIDE, marks + SIDE + SIDE);
}

/* The picture. A square is 15 pixels wide, and a line of one lies between two. */

enum { PITCH = 16, MIDDLE = 7, PIXELS = SIDE * PITCH - 1 };

/* Of the pixel at (x, y) in a square, or NULL for black. */
static const uint8_t *color_at(int32_t mark, int x, int y)
{
    static const uint8_t line[] = {110, 110, 110};
    static const uint8_t ring[] = {80, 200, 255};
    static const uint8_t cross[] = {255, 120, 70};
    const int across = abs(x - MIDDLE);
    const int down = abs(y - MIDDLE);
    const int square_radius = across * across + down * down;
    if (x == PITCH - 1 || y == PITCH - 1)
        return line;
    if (mark > 0 && square_radius >= 13 && square_radius <= 30)
        return ring;
    if (mark < 0 && abs(across - down) <= 1 && across + down <= 9)
        return cross;
    return NULL;
}

static void draw(const void *observation, uint8_t *pixels)
{
    const int32_t *board = observation;
    for (int y = 0; y < PIXELS; y++) {
        for (int x = 0; x < PIXELS; x++, pixels += 3) {
            const uint8_t *color =
                color_at(board[y / PITCH * SIDE + x / PITCH], x % PITCH, y % PITCH);
            if (color)
                memcpy(pixels, color, 3);
        }
    }
}

static const weft_environment tictactoe = {
    .size = sizeof tictactoe,
    .name = "tictactoe",
    .help = "Tic-tac-toe against a random opponent. The best mean score is 0.96, and chance "
            "gives 0.",
    .actions = (const char *const[]){"top_left", "top", "top_right", "left", "middle", "right",
                                     "bottom_left", "bottom", "bottom_right", NULL},
    .keys = (const char *const[]){"1", "2", "3", "4", "5", "6", "7", "8", "9"},
    .type = WEFT_INT32,
    .height = SIDE,
    .width = SIDE,
    .lowest_reward = -1,
    .highest_reward = 1,
    .state_size = SQUARES * sizeof(int32_t),
    .reset = reset,
    .step = step,
    .observe = observe,
    .stack = 1,
    .legal = legal,
    .draw = draw,
    .picture_height = PIXELS,
    .picture_width = PIXELS,
    .write = write_board,
};

static const char *start(weft_host *host)
{
    host->add_environment(host, &tictactoe);
    return NULL;
}

WEFT_PLUGIN("tictactoe", "1.0", "The game of tic-tac-toe.", start);
