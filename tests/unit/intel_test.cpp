// The tool's output is model-written, except in the test that reads the corpus.
#include "unit/device_readings.hpp"

namespace runbench::test {
namespace {

TEST(XpuSmi, FindsColumnsByName) {
  struct Row {
    const char* why;
    const char* ids;
    const char* output;
    Words samples;
  };
  for (const auto& [why, ids, output, samples] : std::vector<Row>{
           {"version 1, for a user who may not read temperatures",
            "1",
            "Timestamp, DeviceId, GPU Memory Utilization (%), GPU Utilization (%), GPU Power (W), "
            "GPU Frequency (MHz), GPU Core Temperature (Celsius Degree), GPU Memory Used (MiB)\n"
            "08:00:00.100,    0, 1.00, 0.00, 90.00,    0,  N/A, 30.00\n"
            "08:00:00.100,    1, 50.00, 96.50, 290.25, 1550,  N/A, 24576.00\n",
            {"1 at 12.5: 24576 MiB 96.5% 290.25 W - C 1550 MHz"}},
           {"version 2",
            "0",
            "Timestamp, DeviceId, utilization.gpu (%), power.draw (W), clocks.current.graphics "
            "(MHz), temperature.gpu (C), memory.used (MiB)\n08:00:00.100, 0, 80, 170, 2400, 66, "
            "9000\n",
            {"0 at 12.5: 9000 MiB 80% 170 W 66 C 2400 MHz"}},
           {"tiles",
            "2.1",
            "Timestamp, DeviceId, TileId, Average % utilization of all GPU Engines\n"
            "08:00:00.100,    2,    0, 1.00\n08:00:00.100,    2,    1, 99.00\n",
            {"2.1 at 12.5: - MiB 99% - W - C - MHz"}},
           {"a card's power is never taken for that of its tiles",
            "0.0,0.1",
            "Timestamp, DeviceId, GPU Power (W)\n08:00:00.100, 0, 500\n",
            {}},
           {"midnight passes, and the last row is cut short",
            "0",
            "Timestamp, DeviceId, GPU Power (W)\n23:59:59.500, 0, 100\n00:00:00.500, 0, 200\n"
            "00:00:01.500, 0, 2",
            {"0 at 12.5: - MiB -% 100 W - C - MHz", "0 at 13.5: - MiB -% 200 W - C - MHz"}},
           {"an error", "0", "Error: Level Zero Initialization Error\n", {}},
       })
    EXPECT_EQ(samples_in(devices::intel(), ids, output), samples) << why;
}

TEST(XpuSmi, NumbersDevicesAsLevelZeroDoes) {
  const std::string two_tiles = R"({"device_list": [
  {"device_id": 0, "device_name": "Max", "pci_bdf_address": "0000:18:00.0"},
  {"device_id": 1, "device_name": "Max", "pci_bdf_address": "0000:42:00.0"}]}
{"device_name": "Max", "number_of_tiles": "2", "memory_physical_size_byte": "137438953472",
 "driver_version": "7"})";
  const std::string desktop = R"({"device_list": [
  {"device_id": 0, "device_name": "UHD", "pci_bdf_address": "0000:00:02.0"},
  {"device_id": 1, "device_name": "Arc", "pci_bdf_address": "0000:03:00.0"}]}
{"device_name": "Arc", "number_of_tiles": 1, "memory_physical_size_byte": 17179869184,
 "driver_version": "7"})";
  struct Row {
    const char* why;
    std::string listing;
    system::Environment job;
    Words devices;
  };
  for (const auto& [why, listing, job, devices] : std::vector<Row>{
           {"each tile is a device by default",
            two_tiles,
            {},
            {"0 is 0.0: Max, 65536 MiB, 7", "1 is 0.1: Max, 65536 MiB, 7",
             "2 is 1.0: Max, 65536 MiB, 7", "3 is 1.1: Max, 65536 MiB, 7"}},
           {"the user asks for whole cards",
            two_tiles,
            {{"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}},
            {"0 is 0: Max, 131072 MiB, 7", "1 is 1: Max, 131072 MiB, 7"}},
           {"an integrated GPU is not for training", desktop, {}, {"0 is 1: Arc, 16384 MiB, 7"}},
           {"in PCI order it still takes an index",
            desktop,
            {{"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"}},
            {"1 is 1: Arc, 16384 MiB, 7"}},
           {"it is used if it is the only GPU",
            R"({"device_list": [{"device_id": 0, "pci_bdf_address": "0000:00:02.0"}]})",
            {},
            {"0 is 0: , , "}},
           {"version 2 without a card", R"({"device_list": "No device discovered"})", {}, {}},
       })
    EXPECT_EQ(devices_in(devices::intel(), listing, job), devices) << why;
}

TEST(XpuSmi, ReadsTheCaptures) {
  if (!has_captures()) GTEST_SKIP() << "there is no corpus";
  EXPECT_THAT(
      devices_in(devices::intel(), capture_of("xpu-smi-1-discovery-max1100.json") + '\n' +
                                       capture_of("xpu-smi-1-discovery-device-max1100.json")),
      Contains(HasSubstr("GPU Max 1100, 49136 MiB, I915_23.10.72")).Times(2));
  EXPECT_THAT(samples_in(devices::intel(), "0,1", capture_of("xpu-smi-1-dump-max1100.csv")),
              ElementsAre("0 at 12.5: 28.02 MiB 0% 106.6 W - C 0 MHz",
                          "1 at 12.501: 28.02 MiB 0.01% 105.25 W - C 0 MHz"));
}

}  // namespace
}  // namespace runbench::test
