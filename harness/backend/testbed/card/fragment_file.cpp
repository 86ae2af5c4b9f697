#include "backend/testbed/card/fragment_file.hpp"

#include "document/toml_text.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr std::string_view fragment_heading =
    "# A scenario fragment from `pcclab testbed`. Lay it over a scenario with --with.\n";

}  // namespace

std::string fragment_file_text(const Value& fragment, const std::vector<std::string>& remarks) {
    std::string text{fragment_heading};
    for (const std::string& remark : remarks) text += "# " + join(split(printable(remark), '\n'), " ") + '\n';
    return text + to_toml(fragment);
}

void check_fragment_file(const fs::path& file) {
    if (fs::exists(file) && !(fs::is_regular_file(file) && read_file(file).starts_with(fragment_heading))) {
        throw InputError({file}, "this exists, and is not a fragment that pcclab wrote", "name a new file");
    }
    const TemporaryFolder write_test{fs::absolute(file).parent_path() / ".pcclab-partial-"};
}

}  // namespace pcclab
