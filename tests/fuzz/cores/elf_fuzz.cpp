// Any bytes as an ELF file: loaded, started, given events, and explained through its debugging information.
// Seed it with build/firmware/*.elf.
#include "elf/source_map.hpp"
#include "elf/variables.hpp"
#include "runtime/fault.hpp"
#include "runtime/instance.hpp"
#include "runtime/notification_point.hpp"
#include "support/error.hpp"

namespace {

using namespace pcclab;
using namespace pcclab::cores;

void run(const std::shared_ptr<const Image>& image) {
    const auto firmware = std::make_shared<const Firmware>(image, std::array{400_Gbps});
    explain(find_static_warnings(*firmware, 1));
    if (image->is_notification_point()) NotificationPoint{firmware, 10'000}.answer(ByteString(64), 0, 0, {});
    Instance nic{firmware, 0, 10'000};
    Context context{};
    for (const EventType type : event_types) nic.handle({.type = type, .timestamp = 5000}, context);
    explain(nic.warnings());
    const Variables variables{image, 0};
    for (const Field& field : variables.context()) field.read(nic.memory());
    SourceMap{image->file}.statements();
    variables.find("pcclab_device.slots[1][2].params[3]");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        run(std::make_shared<const Image>(Image::load({data, data + size}, "fuzz.elf")));
    } catch (const InputError&) {
    } catch (const FirmwareFault&) {
    }
    return 0;
}
