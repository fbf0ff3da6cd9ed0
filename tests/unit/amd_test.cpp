// The tools' output is model-written, except in the tests that read the corpus.
#include "devices/rocm.hpp"
#include "unit/device_readings.hpp"

namespace runbench::test {
namespace {

TEST(AmdSmi, ReadsTheLayoutOfEachRelease) {
  const std::string busy = R"({"gpu": 1, "usage": {"gfx_activity": {"value": 97, "unit": "%"}},
    "power": {"socket_power": {"value": 640, "unit": "W"}, "throttle_status": "UNTHROTTLED"},
    "clock": {"gfx_0": {"clk": {"value": 2050, "unit": "MHz"}}},
    "temperature": {"edge": "N/A", "hotspot": {"value": 77, "unit": "C"}},
    "mem_usage": {"total_vram": {"value": 196592}, "used_vram": {"value": 90112, "unit": "MB"}}})";
  const Words read{"1 at 12.5: 90112 MiB 97% 640 W 77 C 2050 MHz"};
  struct Row {
    const char* why;
    std::string output;
    Words samples;
  };
  for (const auto& [why, output, samples] : std::vector<Row>{
           {"ROCm 6 prints a list", "[" + busy + "]", read},
           {"ROCm 7 wraps it", R"({"gpu_data": [{"gpu": 0}, )" + busy + "]}", read},
           {"a message comes first", "[Warning] not in the render group\n[" + busy + "]", read},
           {"ROCm 6.0 has bare numbers",
            R"([{"gpu": 1, "usage": {"gfx_usage": 8}, "power": {"current_power": 95},
                 "clock": {"gfx": {"cur_clk": 800}}}])",
            {"1 at 12.5: - MiB 8% 95 W - C 800 MHz"}},
           {"N/A is never 0, at any depth",
            R"([{"gpu": 1, "usage": "N/A", "clock": {"gfx_0": "N/A"}, "temperature":
                {"hotspot": {"value": "N/A"}, "edge": {"value": 50}}}])",
            {"1 at 12.5: - MiB -% - W 50 C - MHz"}},
           {"a die without a meter",
            R"([{"gpu": 1, "power": {"socket_power": {"value": 0}}}])",
            {"1 at 12.5: - MiB -% - W - C - MHz"}},
           {"an integrated GPU trains in the system's memory",
            R"([{"gpu": 1, "mem_usage": {"total_vram": 512, "used_vram": 150}}])",
            {"1 at 12.5: - MiB -% - W - C - MHz"}},
           {"the sampler was ended in the middle", "[" + busy.substr(0, 90), {}},
       })
    EXPECT_EQ(samples_in(devices::amd_smi(), "1", output), samples) << why;
}

TEST(AmdSmi, ThrottlingCountsUnlessTheIdleGpuReportedItToo) {
  const auto output = [](const char* first, const char* second) {
    return fmt::format(R"([{{"gpu": 0, "power": {{"throttle_status": "{}"}}}},
                           {{"gpu": 1, "power": {{"throttle_status": "{}"}}}}])",
                       first, second);
  };
  const Words samples = samples_in(
      devices::amd_smi(), "0,1",
      output("THROTTLED", "UNTHROTTLED") + "\nsample 14 0,1\n" + output("THROTTLED", "THROTTLED"));
  const auto throttled = HasSubstr("throttled");
  EXPECT_THAT(samples, ElementsAre(Not(throttled), Not(throttled), Not(throttled), throttled));
}

TEST(AmdSmi, JoinsTheListWithTheDetailsAndOrdersByNode) {
  EXPECT_THAT(devices_in(devices::amd_smi(), R"(
[{"gpu": 0, "bdf": "00aa:11:00.0", "node_id": 10}, {"gpu": 1, "bdf": "00aa:22:00.0", "node_id": 9}]
{"gpu_data": [
  {"gpu": 0, "asic": {"market_name": "MI300X"}, "driver": {"version": "6.12"},
   "vram": {"size": {"value": 196592, "unit": "MB"}}},
  {"gpu": 1, "asic": {"market_name": "MI325X"}, "driver": {"version": "6.12"}, "vram": "N/A"}]})"),
              ElementsAre("0 is 1: MI325X, N/A, 6.12", "1 is 0: MI300X, 196592 MiB, 6.12"));
}

TEST(RocmSmi, ReadsTheNamesOfEachRelease) {
  const std::string output = R"json(
{"card0": {"Card series": "MI210", "GPU use (%)": "99", "GFX Activity": "123456",
  "VRAM Total Memory (B)": "68719476736", "VRAM Total Used Memory (B)": "2147483648",
  "Average Graphics Package Power (W)": "280.0", "Temperature (Sensor edge) (C)": "60.0",
  "Temperature (Sensor junction) (C)": "72.0", "sclk clock speed:": "(1700Mhz)"},
 "card1": {"Card Series": "MI300X", "Average Graphics Package Power (W)": "N/A",
  "Current Socket Graphics Package Power (W)": "150.0"},
 "card2": {"Card Series": "MI250", "Average Graphics Package Power (W)": "N/A (Secondary die)"},
 "system": {"Driver version": "6.8.5"}})json";
  EXPECT_THAT(devices_in(devices::rocm_smi(), output),
              ElementsAre("0 is 0: MI210, 65536 MiB, 6.8.5", "1 is 1: MI300X, N/A, 6.8.5",
                          "2 is 2 (part of a card): MI250, N/A, 6.8.5"));
  EXPECT_THAT(
      samples_in(devices::rocm_smi(), "0,1,2", output),
      ElementsAre("0 at 12.5: 2048 MiB 99% 280 W 72 C 1700 MHz",
                  "1 at 12.5: - MiB -% 150 W - C - MHz", "2 at 12.5: - MiB -% - W - C - MHz"));
}

TEST(RocmSmi, WritesAUniqueIdAsTheRuntimeDoes) {
  const auto cards = devices::rocm_smi().read_devices(
      R"({"card0": {"Unique ID": "0xabc0123456789de"}, "card1": {"Unique ID": "N/A"}})");
  EXPECT_EQ(cards.at(0).uuid, "GPU-0abc0123456789de");
  EXPECT_EQ(cards.at(1).uuid, "");
}

TEST(AmdPartitions, HaveNoPowerOfTheirOwn) {
  struct Row {
    const char* why;
    devices::Vendor vendor;
    std::string listing;
    bool has_power;
  };
  const devices::Vendor amd = devices::amd_smi();
  const devices::Vendor rocm = devices::rocm_smi();
  for (const auto& [why, vendor, listing, has_power] : std::vector<Row>{
           {"whole GPUs", amd,
            R"([{"gpu": 0, "bdf": "00aa:11:00.0", "partition": {"compute_partition": "SPX"}},
                {"gpu": 1, "bdf": "00aa:22:00.0"}])",
            true},
           {"a model without partitions", amd,
            R"([{"gpu": 0, "partition": {"compute_partition": "N/A"}}, {"gpu": 1}])", true},
           {"partitions are functions of one PCI device", amd,
            R"([{"gpu": 0, "bdf": "00aa:11:00.0"}, {"gpu": 1, "bdf": "00aa:11:00.1"}])", false},
           {"a container sees only one partition", amd,
            R"([{"gpu": 0, "partition": {"compute_partition": "CPX"}}])", false},
           {"ROCm 7 renames the mode", amd,
            R"([{"gpu": 0, "partition": {"accelerator_partition": "DPX"}}])", false},
           {"the first die of an MI250 has the meter for both", amd,
            R"([{"gpu": 0, "asic": {"market_name": "AMD Instinct MI250X"}}])", false},
           {"an MI210 has one die", rocm,
            R"({"card0": {"Card Series": "Aldebaran/MI200 [Instinct MI210]"}})", true},
           {"rocm-smi prints the mode in a second document", rocm,
            "{\"card0\": {}}\n{\"card0\": {\"Compute Partition\": \"QPX\"}}", false},
       }) {
    const std::string id = vendor.read_devices(listing).at(0).tool_id;
    const auto samples = vendor.read_samples("sample 1 " + id + R"json(
[{"gpu": 0, "usage": {"gfx_activity": 90}, "power": {"socket_power": 600}}]
{"card0": {"GPU use (%)": "90", "Current Socket Graphics Package Power (W)": "600"}})json");
    ASSERT_EQ(samples.size(), 1) << why;
    EXPECT_EQ(samples[0].utilisation, 90) << why;
    EXPECT_EQ(samples[0].watts.has_value(), has_power) << why;
    if (vendor.tool == "amd-smi") {
      EXPECT_EQ(vendor.queries({id}).front().back(), "0") << why;
    }
  }
}

using RocmOrder = Workspace;

TEST_F(RocmOrder, IsThatOfTheDriversNodes) {
  const auto gpu_on_bus = [](int bus) {
    return fmt::format("cpu_cores_count 0\nsimd_count 440\nlocation_id {}\ndomain 0\n", bus * 256);
  };
  const std::string cpu = "cpu_cores_count 64\nsimd_count 0\n";
  struct Row {
    const char* why;
    Words nodes;
    Words tool_ids;
  };
  for (const auto& [why, nodes, tool_ids] : std::vector<Row>{
           {"the nodes are not in PCI order",
            {cpu, gpu_on_bus(0xc1), gpu_on_bus(0x2e)},
            {"1", "0"}},
           {"a cgroup hides a node", {cpu, "", gpu_on_bus(0xc1)}, {"1"}},
           {"the tool lacks a node", {gpu_on_bus(0x05), gpu_on_bus(0x2e)}, {"", "0"}},
           {"there is no topology", {}, {"0", "1"}},
       }) {
    fs::remove_all(path("nodes"));
    for (std::size_t i = 0; i < nodes.size(); ++i)
      write(fmt::format("nodes/{}/properties", i), nodes[i]);
    Words found;
    for (const devices::Device& device :
         devices::in_rocm_order({{{.tool_id = "0", .address = "0000:2e:00.0"}},
                                 {{.tool_id = "1", .address = "0000:c1:00.0"}}},
                                path("nodes")))
      found.push_back(device.tool_id);
    EXPECT_EQ(found, tool_ids) << why;
  }
}

TEST(AmdCaptures, AreRead) {
  if (!has_captures()) GTEST_SKIP() << "there is no corpus";
  EXPECT_THAT(samples_in(devices::amd_smi(), "0", capture_of("amd-smi-6.1-metric-power.json")),
              ElementsAre("0 at 12.5: - MiB -% 10 W - C - MHz"));
  const std::string mi100 = capture_of("rocm-smi-6.0.2-mi100.json");
  EXPECT_THAT(devices_in(devices::rocm_smi(), mi100),
              Contains(HasSubstr("[Instinct MI100], 32752 MiB, 6.3.6")).Times(4));
  EXPECT_THAT(samples_in(devices::rocm_smi(), "0", mi100),
              ElementsAre("0 at 12.5: 6.4375 MiB 0% 36 W 55 C 300 MHz"));
  EXPECT_THAT(samples_in(devices::rocm_smi(), "0", capture_of("rocm-smi-6.1.2-rx6700xt.json")),
              ElementsAre("0 at 12.5: 1499.89 MiB 0% 6 W 47 C 0 MHz"));
}

}  // namespace
}  // namespace runbench::test
