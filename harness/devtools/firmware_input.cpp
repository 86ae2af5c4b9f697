#include "devtools/firmware_input.hpp"

#include "formats/format_table.hpp"
#include "formats/own_formats.hpp"
#include "recording/recording.hpp"
#include "scenario/ready.hpp"
#include "system/embedded.hpp"
#include "system/input_file.hpp"
#include "system/input_stream.hpp"

namespace pcclab {
namespace {

bool names_firmware(const fs::path& input) {
    if (names_ready_scenario(input) || input.extension() == ".toml") return false;
    return builtin_preset(input.string()) || !fs::exists(input) || detect_format(input) == firmware_format;
}

}  // namespace

bool names_recording(const std::string& input) {
    return input.ends_with(".replay") ||
           (is_pipe(input) && ByteStream{input}.next().starts_with(recording_magic));
}

ScenarioRequest with_firmware_or_scenario(ScenarioRequest request, const std::string& input) {
    if (input.empty()) return request;
    if (!request.firmware.empty() && !request.file.empty()) {
        throw InputError({input}, "--firmware and --scenario are both given, so this has no part",
                         "leave out one of the three");
    }
    const bool is_firmware = request.firmware.empty() && (!request.file.empty() || names_firmware(input));
    (is_firmware ? request.firmware : request.file) = input;
    return request;
}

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
