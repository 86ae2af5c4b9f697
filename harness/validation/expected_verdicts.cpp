#include "validation/expected_verdicts.hpp"

#include <fmt/core.h>

#include <cmath>

#include "document/section.hpp"
#include "document/toml_text.hpp"
#include "support/named.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"

namespace pcclab::validation {
namespace {

constexpr auto verdict_names = std::to_array<Named<Verdict>>({
    {Verdict::pass, "pass"},
    {Verdict::fail, "FAILED"},
    {Verdict::known_miss, "known miss"},
    {Verdict::reproduced, "reproduced"},
    {Verdict::same_direction, "same direction"},
    {Verdict::not_reproduced, "not reproduced"},
    {Verdict::measured, "measured"},
});

ExpectedVerdict read_expected(const Value& line) {
    const Value* verdict = line.find("verdict");
    const Value* band = line.find("band");
    const std::string* name = verdict != nullptr ? verdict->as<std::string>() : nullptr;
    const std::optional<Verdict> named = value_in(verdict_names, name != nullptr ? *name : "");
    if (!named || named == Verdict::fail || band == nullptr || band->children.size() != 2) {
        throw InputError(line.origin, in_quotes(line.key) + " has no verdict and band to expect",
                         R"(write { verdict = "reproduced", band = [1, 2] })");
    }
    return {*named,
            {Section::read<double>(band->children.front(), "band", {}),
             Section::read<double>(band->children.back(), "band", {})}};
}

/// Says how the claim differs from what is expected. The text is empty if it does not.
std::string mismatch_of(const Claim& claim, const std::optional<ExpectedVerdict>& committed) {
    if (!committed)
        return fmt::format("No verdict is committed for this row, which is now {}.", name_of(claim.verdict));
    if (!committed->band.holds(claim.value)) return "It is outside its band.";
    if (claim.verdict == committed->verdict) return {};
    return fmt::format("It was committed as {}, and is now {}.", name_of(committed->verdict),
                       name_of(claim.verdict));
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    return name_in(verdict_names, verdict);
}

std::vector<Verdict> all_verdicts() {
    std::vector<Verdict> verdicts;
    for (const auto& entry : verdict_names) verdicts.push_back(entry.value);
    return verdicts;
}

ExpectedVerdicts::ExpectedVerdicts()
    : ExpectedVerdicts(find_embedded("harness/validation/verdicts.toml").value()) {}

ExpectedVerdicts::ExpectedVerdicts(std::string_view toml) {
    const Value document = parse_toml(toml, "verdicts.toml");
    for (const Value& check : document.children) {
        for (const Value& line : check.children) by_check_[check.key].emplace(line.key, read_expected(line));
    }
}

std::vector<CheckedClaim> ExpectedVerdicts::compare(const std::string& check,
                                                    std::vector<Claim> claims) const {
    auto lines = by_check_.contains(check) ? by_check_.at(check) : decltype(by_check_)::mapped_type{};
    std::vector<CheckedClaim> rows;
    for (Claim& claim : claims) {
        std::optional<ExpectedVerdict> committed;
        if (claim.tolerance) committed = {Verdict::pass, *claim.tolerance};
        if (const auto line = lines.extract(claim.claim)) committed = line.mapped();
        if (const std::string mismatch = mismatch_of(claim, committed); !mismatch.empty()) {
            claim.verdict = Verdict::fail;
            claim.note = mismatch + (claim.note.empty() ? "" : ' ' + claim.note);
        }
        rows.push_back({std::move(claim), committed});
    }
    for (const auto& [text, committed] : lines)
        rows.push_back(
            {{text, "", "", NAN, Verdict::fail, "The check no longer makes this claim."}, committed});
    return rows;
}

std::string band_text(Band band) {
    if (band.low == band.high) return fmt::format("{:g}", band.low);
    if (std::isinf(band.high)) return fmt::format("at least {:.5g}", band.low);
    if (std::isinf(band.low)) return fmt::format("at most {:.5g}", band.high);
    return fmt::format("{:.5g} to {:.5g}", band.low, band.high);
}

}  // namespace pcclab::validation
