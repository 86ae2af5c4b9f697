// What --vary says: which values a scenario key may take.
#pragma once

#include <functional>
#include <optional>

#include "experiment/runner/experiment_run.hpp"

namespace pcclab {

/// KEY=A,B,C or KEY=LOW..HIGH[:STEPS][:log|:linear] or, for a firmware's parameter, KEY alone.
struct Variation {
    /// Throws InputError.
    static Variation parse(const std::string& text);

    std::string key;
    Origin origin;
    /// The listed values. There are none for a range.
    std::vector<std::string> values;
    /// The ends of a range. They are empty for a list, and for the range that the firmware declares.
    std::string low;
    std::string high;
    /// The number of steps in a range, or 0 if it is not given.
    std::size_t steps = 0;
    std::optional<bool> logarithmic;
};

/// Throws InputError for a bad text, or if two have the same key.
std::vector<Variation> parse_variations(const std::vector<std::string>& texts);

/// A variation's values, laid out from 0 to 1.
class Dimension {
public:
    /// `scenario`, if there is one, gives a parameter's unit and range, and tells counts from fractions.
    /// Throws InputError.
    Dimension(const Variation& variation, const Scenario* scenario);

    const std::string& key() const { return key_; }
    const Origin& origin() const { return origin_; }
    /// Returns the value at a position from 0 to 1, with no more digits than a search can tell apart.
    std::string value_at(double position) const;
    /// Returns the position of the value, or of the nearest one in range.
    double position_of(const std::string& value) const;
    /// Returns all the values, for a grid. Throws InputError for a range that needs a number of steps.
    std::vector<std::string> values() const;
    /// Returns a range such as "1us..500us:log", or the list.
    std::string text() const;

private:
    /// Converts between a value's text and a number.
    struct Unit {
        std::function<std::optional<double>(const std::string&)> read;
        std::function<std::string(double)> write;
        bool whole = true;
    };

    static Unit unit_of(const Variation& variation, const Scenario* scenario);
    double scaled(double amount) const;
    double amount_at(double position) const;
    std::string rounded(double amount) const;

    std::string key_;
    Origin origin_;
    std::vector<std::string> values_;
    Unit unit_;
    double low_ = 0;
    double high_ = 0;
    bool logarithmic_ = false;
    /// The lower half of the positions all stand for 0.
    bool zero_is_apart_ = false;
};

}  // namespace pcclab
