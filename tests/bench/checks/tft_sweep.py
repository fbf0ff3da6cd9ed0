"""The sweep of planning.py, for ReFrame."""

import reframe as rfm
from reframe.core.builtins import parameter, run_after


@rfm.simple_test
class Tft(rfm.RunOnlyRegressionTest):
    dataset = parameter(["electricity", "traffic"])
    gpus = parameter([1, 8])
    batch_size = parameter([512, 1024, 1536, 2048, 2560])
    amp = parameter([True, False])
    affinity = parameter(["disabled", "single", "socket_unique_interleaved"])
    executable = "python"

    @run_after("init")
    def set_arguments(self):
        self.executable_opts = [
            f"-m torch.distributed.run --nproc_per_node={self.gpus} train.py",
            f"--dataset {self.dataset} --batch_size={self.batch_size} --affinity {self.affinity}",
            "--use_amp" if self.amp else "",
        ]
