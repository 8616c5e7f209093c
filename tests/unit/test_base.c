#include "unit.h"

static void outside_text_is_escaped(void **state)
{
    (void)state;
    char buffer[32];
    assert_string_equal(accel_escape_text("a\033[2J\xff", buffer, sizeof buffer), "a\\x1b[2J\\xff");
    assert_string_equal(accel_escape_text("caf\xc3\xa9", buffer, sizeof buffer), "caf\xc3\xa9");
    assert_string_equal(accel_escape_text("caf\xc3\xa9", buffer, 5), "caf");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(outside_text_is_escaped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
