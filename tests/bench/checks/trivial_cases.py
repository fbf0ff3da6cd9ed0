"""The work of launching.py, for ReFrame."""

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import parameter, performance_function, run_after, sanity_function


@rfm.simple_test
class Trivial(rfm.RunOnlyRegressionTest):
    n = parameter(range(1, 1201))
    executable = "/bin/echo"

    @run_after("init")
    def set_arguments(self):
        self.executable_opts = [f"'tps: {self.n}'"]

    @sanity_function
    def has_figure(self):
        return sn.assert_found("tps: ", self.stdout)

    @performance_function("tokens/s")
    def throughput(self):
        return sn.extractsingle(r"tps: (\S+)", self.stdout, 1, float)
