// What each row of the validation must come to: its tolerance, or else its line of verdicts.toml.
#pragma once

#include "document/value.hpp"
#include "validation/check.hpp"

namespace pcclab::validation {

std::string_view name_of(Verdict verdict);
/// Returns every verdict, in the order in which the tally lists them.
std::vector<Verdict> all_verdicts();

struct ExpectedVerdict {
    Verdict verdict;
    Band band;
};

struct CheckedClaim {
    /// If the claim is not as expected, or nothing is expected of it, its verdict is `fail` and its note says
    /// why.
    Claim claim;
    std::optional<ExpectedVerdict> committed;
};

class ExpectedVerdicts {
public:
    /// Reads the verdicts.toml that is built into this program.
    ExpectedVerdicts();
    /// Reads TOML that has a table for each check, with a `CLAIM = { verdict, band = [LOW, HIGH] }` for each
    /// row.
    explicit ExpectedVerdicts(std::string_view toml);

    /// Compares a check's claims with what is expected. A line for a claim that the check does not make fails
    /// too.
    std::vector<CheckedClaim> compare(const std::string& check, std::vector<Claim> claims) const;

private:
    std::map<std::string, std::map<std::string, ExpectedVerdict>> by_check_;
};

/// Returns text such as "380 to 392.2", "at least 90" or "0".
std::string band_text(Band band);

}  // namespace pcclab::validation
