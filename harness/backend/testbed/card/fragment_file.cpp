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

}  // namespace pcclab
