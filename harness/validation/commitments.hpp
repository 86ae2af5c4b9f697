// What each row of the validation must come to: its tolerance, or else its line of verdicts.toml.
#pragma once

#include "document/value.hpp"
#include "validation/check.hpp"

namespace pcclab::validation {

std::string_view name_of(Verdict verdict);
/// In the order in which they are counted.
std::vector<Verdict> all_verdicts();

struct Commitment {
    Verdict verdict;
    Band band;
};

struct Row {
    /// Its verdict is `fail`, with the reason in its note, if it broke its commitment or has none.
    Claim claim;
    std::optional<Commitment> committed;
};

class Commitments {
public:
    /// Those of this program.
    Commitments();
    /// A table for each check, with a `CLAIM = { verdict, band = [LOW, HIGH] }` for each row.
    explicit Commitments(std::string_view toml);

    /// A line whose claim the check no longer makes gives a row that fails.
    std::vector<Row> hold(const std::string& check, std::vector<Claim> claims) const;

private:
    std::map<std::string, std::map<std::string, Commitment>> by_check_;
};

/// "380 to 392.2", "at least 90" or "0".
std::string band_text(Band band);

}  // namespace pcclab::validation
