"""The work of parsing.py, for ReFrame: `-S log=PATH` names the log."""

from statistics import median

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import performance_function, sanity_function, variable


@rfm.simple_test
class LongLog(rfm.RunOnlyRegressionTest):
    log = variable(str)
    executable = "true"

    @sanity_function
    def has_log(self):
        return sn.path_isfile(self.log)

    @performance_function("tokens/s")
    def throughput(self):
        rates = sn.extractall(r"tps: ([\d,]+)", self.log, 1, lambda x: float(x.replace(",", "")))
        return median(rates.evaluate()[1:])
