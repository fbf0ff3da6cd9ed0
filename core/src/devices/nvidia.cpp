#include "devices/nvidia.hpp"

#include "formats/text.hpp"
#include "system/process.hpp"

namespace runbench::devices::nvidia {

std::vector<Device> discover() {
  const auto table = system::capture(
      {kTool, "--query-gpu=index,name,memory.total,driver_version", "--format=csv,noheader"});
  std::vector<Device> found;
  for (const std::string& row : formats::split_list(table.value_or(""), "\n")) {
    if (const auto cells = formats::split_list(row, ","); cells.size() == 4) {
      found.push_back({cells[0], cells[1], cells[2], cells[3]});
    }
  }
  return found;
}

}  // namespace runbench::devices::nvidia
