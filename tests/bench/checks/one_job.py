"""The job of watching.py, for ReFrame: `-S executable=COMMAND` names it."""

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import sanity_function


@rfm.simple_test
class OneJob(rfm.RunOnlyRegressionTest):
    @sanity_function
    def has_figure(self):
        return sn.assert_found("tps: ", self.stdout)
