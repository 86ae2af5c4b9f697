#include "devtools/firmware_input.hpp"

#include "system/embedded.hpp"

namespace pcclab {

FirmwareRequest firmware_request(const std::string& source, const ScenarioRequest& request,
                                 std::optional<FirmwareRole> role) {
    return {.text = source,
            .includes = {request.includes.begin(), request.includes.end()},
            .defines = request.defines,
            .role = role};
}

Scenario load_with_default_scenario(ScenarioRequest request) {
    const TemporaryFolder folder;
    if (request.file.empty() && request.workload.empty()) {
        request.file = fs::path{request.firmware} / "scenario.toml";
        if (request.firmware.empty() || builtin_preset(request.firmware) || !fs::exists(request.file)) {
            request.file = folder.path() / "incast.toml";
            write_file(request.file, find_embedded("traces/suite/incast.toml").value());
        }
    }
    return load_scenario(request);
}

}  // namespace pcclab
