/* What the daemon makes of a system's device nodes. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpu/module.h"
#include "tests/unit/unit.h"

UNIT_TEST(wsl2_is_named_as_the_obstacle)
{
    char root[] = "/tmp/fftd-root-XXXXXX", folder[64], node[80];
    assert_non_null(mkdtemp(root));
    snprintf(folder, sizeof folder, "%s/dev", root);
    snprintf(node, sizeof node, "%s/dxg", folder);
    assert_int_equal(mkdir(folder, 0700), 0);
    assert_null(module_gpu_obstacle(root));
    assert_int_equal(mknod(node, S_IFREG | 0600, 0), 0);
    assert_false(module_sees_gpu(root));
    assert_non_null(strstr(module_gpu_obstacle(root), "WSL2"));
    assert_int_equal(unlink(node) | rmdir(folder) | rmdir(root), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(wsl2_is_named_as_the_obstacle) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
