// Any bytes as a firmware's code, with every host call in reach: first as it declares itself, then as a
// handler.
#include "runtime/fault.hpp"
#include "runtime/instance.hpp"

namespace {

using namespace pcclab;
using namespace pcclab::cores;

/// The code follows a `ret`, which serves as init.
std::shared_ptr<const Image> image_of(std::span<const std::uint8_t> code) {
    constexpr std::array<std::uint8_t, 2> ret{0x82, 0x80};
    Image image{.rom = ByteString(code.size() + 10)};
    std::ranges::copy(ret, std::ranges::copy(code, std::ranges::copy(ret, image.rom.begin()).out).out);
    image.code_size = image.rom.size();
    image.header = {.init = PCCLAB_ROM_BASE,
                    .algo = PCCLAB_ROM_BASE + 2,
                    .device = PCCLAB_RAM_BASE + PCCLAB_STACK_BYTES + 256};
    image.ram.resize(PCCLAB_STACK_BYTES + 256 + sizeof(pcclab_device) + sizeof(pcclab_frame));
    for (std::uint32_t offset = 0; offset < image.code_size; offset += 2)
        image.getters.push_back({PCCLAB_ROM_BASE + offset, 8});
    return std::make_shared<const Image>(std::move(image));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    constexpr std::uint32_t budget = 500;
    const auto image = image_of({data, size});
    const auto firmware = std::make_shared<const Firmware>(image, std::array{400_Gbps});

    Catalog catalog;
    RuntimeServices services{*image, &catalog};
    ByteString ram = image->ram;
    firmware->engine().run(
        {image->header.algo, {0, image->frame(), 2, 1, PCCLAB_ROM_BASE, image->frame()}, budget},
        {image->rom, ram}, services);

    Instance nic{firmware, 0, budget};
    Context context{};
    try {
        for (const EventType type : {EventType::tx, EventType::cnp}) {
            nic.handle({.type = type}, context);
            nic.last_handler_ends(1us);
        }
    } catch (const FirmwareFault&) {
    }
    explain(nic.warnings());
    return 0;
}
