// The tables are model-written, in npu-smi's three layouts.
#include <fmt/format.h>

#include "devices/vendor.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

Words npu_samples(const std::string& ids, const std::string& rows) {
  Words found;
  for (const devices::DeviceSample& sample :
       devices::ascend().read_samples("sample 12.5 " + ids + '\n' + rows)) {
    found.push_back(fmt::format("{} at {}: {} MiB {}% {} W {} C", sample.device, sample.seconds,
                                sample.memory_mib.value_or(-1), sample.utilisation.value_or(-1),
                                sample.watts.value_or(-1), sample.celsius.value_or(-1)));
  }
  return found;
}

TEST(Ascend, NumbersCardsAsAJobInAContainerWould) {
  EXPECT_THAT(npu_samples("1", R"(
| NPU   Name      | Health        | Power(W)    Temp(C)           Hugepages-Usage(page)|
| Chip            | Bus-Id        | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)        |
+=================+===============+====================================================+
| 2     910B3     | OK            | 90.1        40                0    / 0             |
| 0               | 0000:81:00.0  | 0           0    / 0          3300 / 65536         |
+=================+===============+====================================================+
| 3     910B3     | OK            | 301.5       62                0    / 0             |
| 0               | 0000:82:00.0  | 87          0    / 0          41234/ 65536         |
+-----------------+---------------+--------------------------+-------------------------+
| NPU     Chip    | Process id    | Process name             | Process memory(MB)      |
| 3       0       | 4242          | python                   | 38000                   |
)"),
              ElementsAre("1 at 12.5: 41234 MiB 87% 301.5 W 62 C"));
}

TEST(Ascend, TellsTwoChipsOfACardApartAndCountsItsPowerOnce) {
  const std::string rows = R"(
| Chip  Phy-ID    | Bus-Id        | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)        |
| 1     Ascend910 | OK            | 170.0       37                0    / 0             |
| 0     2         | 0000:37:00.0  | 5           0    / 0          3100 / 65536         |
+--------------------------------------------------------------------------------------+
| 1     Ascend910 | OK            | -           38                0    / 0             |
| 1     3         | 0000:39:00.0  | 6           0    / 0          2900 / 65536         |
)";
  EXPECT_THAT(npu_samples("0,1", rows),
              ElementsAre("0 at 12.5: 3100 MiB 5% 170 W 37 C", "1 at 12.5: 2900 MiB 6% 0 W 38 C"));
  EXPECT_THAT(npu_samples("1", rows), ElementsAre("1 at 12.5: 2900 MiB 6% -1 W 38 C"));
}

TEST(Ascend, ReadsACardWithoutHbmAndNoRowCutShort) {
  EXPECT_THAT(npu_samples("0,1", R"(
| Chip    Device  | Bus-Id        | AICore(%)    Memory-Usage(MB)                      |
| 32768   310P3   | OK            | NA           47                15    / 15          |
| 0       0       | NA            | 12           1500 / 44280                          |
| 32768   310P3   | OK            | NA           45                15    / 15          |
| 1       1       | NA            | 12           1400 / 44)"),
              ElementsAre("0 at 12.5: 1500 MiB 12% -1 W 47 C"));
}

}  // namespace
}  // namespace runbench::test
