#include "toolchain/elf_preset.hpp"

#include <algorithm>

#include "document/toml_text.hpp"
#include "support/text.hpp"
#include "toolchain/elf_section.hpp"
#include "toolchain/firmware_file.hpp"

namespace pcclab {
namespace {

/// Removes the keys that an ELF file may not keep, and returns their names.
std::vector<std::string> strip_preset(Value& preset) {
    std::vector<std::string> removed;
    const auto keep_only = [&](Value& table, const std::string& prefix,
                               std::initializer_list<std::string_view> keys) {
        std::erase_if(table.children, [&](const Value& child) {
            const bool goes = std::ranges::count(keys, child.key) == 0;
            if (goes) removed.push_back(prefix + child.key);
            return goes;
        });
    };
    keep_only(preset, "", {"nic", "switch", "firmware"});
    if (Value* firmware = preset.find("firmware")) keep_only(*firmware, "firmware.", {"params"});
    return removed;
}

}  // namespace

std::string with_preset(std::string elf, const std::string& preset, const std::string& name) {
    Value kept = parse_toml(preset, "the preset of " + name);
    strip_preset(kept);
    if (!kept.children.empty()) add_section(elf, cores::preset_section, to_toml(kept));
    return elf;
}

std::vector<std::string> keys_left_out_of_elf(const std::string& source) {
    Value preset = parse_toml(firmware_preset(source).value_or(""), "the preset of " + source);
    return strip_preset(preset);
}

std::string preset_of(const cores::Image& image, const fs::path& path) {
    Value preset = parse_toml(image.preset, "the preset of " + path.string());
    if (const std::vector<std::string> keys = strip_preset(preset); !keys.empty()) {
        throw InputError({path}, "its preset sets " + in_quotes(keys[0]) + ", which an ELF file may not",
                         "make the file with `pcclab firmware build SOURCE -o FILE.elf`");
    }
    return image.preset;
}

}  // namespace pcclab
