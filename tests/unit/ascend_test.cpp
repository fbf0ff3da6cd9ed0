// The tables are model-written, in npu-smi's four layouts.
#include "unit/device_readings.hpp"

namespace runbench::test {
namespace {

Words npu_samples(const std::string& ids, const std::string& rows) {
  return samples_in(devices::ascend(), ids, rows);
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
              ElementsAre("1 at 12.5: 41234 MiB 87% 301.5 W 62 C - MHz"));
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
  EXPECT_THAT(npu_samples("0,1", rows), ElementsAre("0 at 12.5: 3100 MiB 5% 170 W 37 C - MHz",
                                                    "1 at 12.5: 2900 MiB 6% 0 W 38 C - MHz"));
  EXPECT_THAT(npu_samples("0", rows), ElementsAre("0 at 12.5: 3100 MiB 5% - W 37 C - MHz"))
      << "the card's power includes the other chip";
  EXPECT_THAT(npu_samples("1", rows), ElementsAre("1 at 12.5: 2900 MiB 6% - W 38 C - MHz"));
}

constexpr const char* kAscend950 = R"(
| npu-smi 25.7.0                      Version: 25.7.0                          |
| NPU ID | Name        | Health       | Power(W)    Temp(C)   Hugepages-Usage(page)      |
|        |             | Bus-Id       | NPU Util(%) Memory-Usage(MB)  HBM-Usage(MB)      |
+========+=============+==============+==================================================+
| 2      | Ascend950DT | OK           | 371.5       47        0     / 0                  |
|        |             | NA           | 0           0    / 0          5200  / 98304      |
+========+=============+==============+==================================================+
| 3      | Ascend950PR | Alarm        | 520.0       74        0     / 0                  |
|        |             | 0000:3A:00.0 | 100         0    / 0          120000/ 131072     |
+--------+-------------+--------------+--------------------------------------------------+
| NPU ID               | Process id   | Process name        | Process memory(MB)         |
| 3                    | 4242         | python train.py -v  | 114000                     |
)";

TEST(Ascend, ReadsTheFourColumnsOfA950) {
  EXPECT_THAT(devices_in(devices::ascend(), kAscend950),
              ElementsAre("0 is 0: Ascend950DT, 98304 MiB, 25.7.0",
                          "1 is 1: Ascend950PR, 131072 MiB, 25.7.0"));
  EXPECT_THAT(npu_samples("0,1", kAscend950),
              ElementsAre("0 at 12.5: 5200 MiB 0% 371.5 W 47 C - MHz",
                          "1 at 12.5: 120000 MiB 100% 520 W 74 C - MHz"));
}

TEST(Ascend, TheMemoryOfAnIdleChipDependsOnItsModel) {
  const auto is_busy = [](const char* name, int mib) {
    const auto samples = devices::ascend().read_samples(fmt::format(
        "sample 1 0\n| 0 {} | OK | 90 40 0 / 0 |\n| 0 | NA | 0 0 / 0 {} / 65536 |\n", name, mib));
    return devices::load_on(samples.at(0)).has_value();
  };
  EXPECT_FALSE(is_busy("910B3", 3400));
  EXPECT_TRUE(is_busy("910B3", 5200));
  EXPECT_FALSE(is_busy("Ascend950PR", 5200));
  EXPECT_TRUE(is_busy("Ascend950PR", 8000));
}

TEST(Ascend, ReadsACardWithoutHbmAndNoRowCutShort) {
  EXPECT_THAT(npu_samples("0,1", R"(
| Chip    Device  | Bus-Id        | AICore(%)    Memory-Usage(MB)                      |
| 32768   310P3   | OK            | NA           47                15    / 15          |
| 0       0       | NA            | 12           1500 / 44280                          |
| 32768   310P3   | OK            | NA           45                15    / 15          |
| 1       1       | NA            | 12           1400 / 44)"),
              ElementsAre("0 at 12.5: 1500 MiB 12% - W 47 C - MHz"));
}

}  // namespace
}  // namespace runbench::test
