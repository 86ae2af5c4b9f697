#include "validation/commitments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "document/section.hpp"
#include "document/toml_text.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"

namespace pcclab::validation {
namespace {

constexpr auto verdict_names = std::to_array<std::pair<Verdict, std::string_view>>({
    {Verdict::pass, "pass"},
    {Verdict::fail, "FAILED"},
    {Verdict::known_miss, "known miss"},
    {Verdict::reproduced, "reproduced"},
    {Verdict::same_direction, "same direction"},
    {Verdict::not_reproduced, "not reproduced"},
    {Verdict::measured, "measured"},
});

Commitment read_commitment(const Value& line) {
    const Value* verdict = line.find("verdict");
    const Value* band = line.find("band");
    const auto* const named = std::ranges::find_if(verdict_names, [&](const auto& entry) {
        return verdict != nullptr && verdict->as<std::string>() != nullptr &&
               entry.second == *verdict->as<std::string>();
    });
    if (named == verdict_names.end() || named->first == Verdict::fail || band == nullptr ||
        band->children.size() != 2) {
        throw InputError(line.origin, in_quotes(line.key) + " commits to nothing",
                         R"(write { verdict = "reproduced", band = [1, 2] })");
    }
    return {named->first,
            {Section::read<double>(band->children.front(), "band", {}),
             Section::read<double>(band->children.back(), "band", {})}};
}

/// Empty if the claim keeps its commitment.
std::string breach_of(const Claim& claim, const std::optional<Commitment>& committed) {
    if (!committed)
        return fmt::format("No verdict is committed for this row, which is now {}.", name_of(claim.verdict));
    if (!committed->band.holds(claim.value)) return "It is outside its band.";
    if (claim.verdict == committed->verdict) return {};
    return fmt::format("It was committed as {}, and is now {}.", name_of(committed->verdict),
                       name_of(claim.verdict));
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    return std::ranges::find(verdict_names, verdict, &decltype(verdict_names)::value_type::first)->second;
}

std::vector<Verdict> all_verdicts() {
    std::vector<Verdict> verdicts;
    for (const auto& entry : verdict_names) verdicts.push_back(entry.first);
    return verdicts;
}

Commitments::Commitments() : Commitments(find_embedded("harness/validation/verdicts.toml").value()) {}

Commitments::Commitments(std::string_view toml) {
    const Value document = parse_toml(toml, "verdicts.toml");
    for (const Value& check : document.children) {
        for (const Value& line : check.children)
            by_check_[check.key].emplace(line.key, read_commitment(line));
    }
}

std::vector<Row> Commitments::hold(const std::string& check, std::vector<Claim> claims) const {
    auto lines = by_check_.contains(check) ? by_check_.at(check) : decltype(by_check_)::mapped_type{};
    std::vector<Row> rows;
    for (Claim& claim : claims) {
        std::optional<Commitment> committed;
        if (claim.tolerance) committed = {Verdict::pass, *claim.tolerance};
        if (const auto line = lines.extract(claim.claim)) committed = line.mapped();
        if (const std::string breach = breach_of(claim, committed); !breach.empty()) {
            claim.verdict = Verdict::fail;
            claim.note = breach + (claim.note.empty() ? "" : ' ' + claim.note);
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
