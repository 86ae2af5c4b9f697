// Lays out the document of `pcclab explain` for a terminal.
#include <fmt/core.h>

#include "observe/explain/explain.hpp"
#include "results/cells.hpp"
#include "support/text.hpp"
#include "system/table.hpp"

namespace pcclab {
namespace {

using cells::cell;
using cells::list_at;
using cells::text_at;

std::string indented(const Table& table, std::size_t left) {
    std::string text;
    for (const std::string& line : split(table.text(left), '\n'))
        text += line.empty() ? "" : "  " + line + '\n';
    return text;
}

std::string causes_text(const Json& causes) {
    double total = 0;
    for (const Json& cause : causes) total += cause.value("time_s", 0.0);
    std::string text;
    for (const Json& cause : causes) {
        constexpr double least_share = 0.01;
        if (cause.value("time_s", 0.0) < least_share * total) break;
        text += fmt::format("  {:>4}  {:<10}  {}\n", cells::percent(cause.value("time_s", 0.0) / total),
                            text_at(cause, "kind"), text_at(cause, "text"));
    }
    return text;
}

std::string job_text(const Json& job) {
    const std::optional<double> time_s = number_at(job, "time_s");
    const double bound_s = number_at(job, "bound_s").value_or(0);
    std::string text = in_quotes(text_at(job, "name"));
    if (job.contains("requests")) {
        text += fmt::format(" had {}. On average, one that finished spent its time so:",
                            counted(job.value("requests", 0UL), "request"));
    } else if (!time_s) {
        text += " did not finish. Beside its own bytes, its slowest part spent its time so:";
    } else if (bound_s > 0) {
        text += fmt::format(" took {}. That is {} beyond its bound of {}, which {} set.",
                            cells::seconds(*time_s), cells::seconds(std::max(0.0, *time_s - bound_s)),
                            cells::seconds(bound_s), text_at(job, "bound_by"));
    } else {
        text += fmt::format(" took {}.", cells::seconds(*time_s));
    }
    return text + '\n' + causes_text(list_at(job, "causes"));
}

std::string path_text(const Json& flow) {
    const Json& path = list_at(flow, "path");
    if (path.empty()) return "It had no path then.\n";
    const bool has_state = path[0].contains("busy");
    Table table{{{has_state ? "Path at " + cell(flow, "at_us", cells::microseconds) : "Path"}}};
    if (has_state) table.rows[0].insert(table.rows[0].end(), {"busy", "paused", "queue"});
    for (const Json& hop : path) {
        std::vector<std::string>& row = table.rows.emplace_back(1, text_at(hop, "port"));
        if (has_state)
            row.insert(row.end(), {cell(hop, "busy", cells::percent), cell(hop, "paused", cells::percent),
                                   cell(hop, "queue_bytes", cells::bytes)});
    }
    return table.text();
}

std::string marks_text(const Json& flow) {
    std::string text = list_at(flow, "marks").empty() ? "No port had marked its packets.\n" : "";
    for (const Json& marks : list_at(flow, "marks")) {
        text += fmt::format("{} had marked {}, the last at {}. The port was then filled by:\n",
                            text_at(marks, "port"), counted(marks.value("packets", 0UL), "packet"),
                            cell(marks, "last_us", cells::microseconds));
        for (const Json& job : list_at(marks, "traffic")) {
            std::vector<std::string> flows;
            for (const Json& one : list_at(job, "largest"))
                flows.push_back(fmt::format("{}:{} {}", one.value("src", 0), one.value("dst", 0),
                                            cell(one, "share", cells::percent)));
            const std::size_t more = job.value("host_pairs", 0UL) - flows.size();
            text += fmt::format("  {:>4}  the job {} ({}{})\n", cell(job, "share", cells::percent),
                                in_quotes(text_at(job, "job")), join(flows, ", "),
                                more != 0 ? fmt::format(", and {} more", more) : "");
        }
    }
    const std::uint64_t cnps = flow["cnps"].value("count", 0UL);
    return text +
           fmt::format("Its receiver had sent {}{}.\n",
                       counted(cnps, flow["cnps"].contains("are_sacks") ? "marked SACK" : "CNP"),
                       cnps != 0 ? ", the last at " + cell(flow, "cnps.last_us", cells::microseconds) : "");
}

std::string changes_text(const Json& flow) {
    constexpr std::size_t shown = 16;
    const Json& changes = list_at(flow, "changes");
    const bool has_window = flow.contains("window_bytes");
    // A window has its unit beside it, and so then has a rate.
    const auto amount = [&](const Json& change, const std::string& end) {
        if (change.contains(end + "_bytes")) return cell(change, end + "_bytes", cells::bytes);
        return cells::figure(number_at(change, end + "_gbps")) + (has_window ? " Gb/s" : "");
    };
    const std::uint64_t count = flow.value("rate_changes", 0UL);
    std::string text =
        fmt::format("Of {}, {} had changed its {}.{}\n",
                    counted(flow.value("handler_calls", 0UL), "handler call"), with_commas(count),
                    has_window ? "window or rate. The window stood at " + amount(flow, "window")
                               : "rate, which stood at " + amount(flow, "rate") + " Gb/s",
                    count > shown ? fmt::format(" These are the last {}, and --json has the last {}.", shown,
                                                with_commas(changes.size()))
                                  : "");
    if (changes.empty()) return text;
    Table table{{{"time", "event", "worked out at", has_window ? "from" : "from Gb/s",
                  has_window ? "to" : "to Gb/s"}}};
    for (std::size_t index = changes.size() - std::min(shown, changes.size()); index < changes.size();
         ++index) {
        const Json& change = changes[index];
        const std::string source =
            change["source"].is_null()
                ? "no line is known"
                : fmt::format("{}:{} in {}()", text_at(change, "source.file"),
                              change["source"].value("line", 0), text_at(change, "source.function"));
        table.rows.push_back({fmt::format("{:.3f} us", change.value("time_us", 0.0)),
                              text_at(change, "event"), source, amount(change, "from"),
                              amount(change, "to")});
    }
    return text + indented(table, 3);
}

std::string flow_text(const Json& flow) {
    std::string text =
        fmt::format("The flow {}{} began at {}, and {}.\n", text_at(flow, "name"),
                    flow["tag"].is_null() ? "" : ", with the tag " + text_at(flow, "tag") + ',',
                    cell(flow, "start_us", cells::microseconds),
                    flow["finish_us"].is_null() ? "did not end"
                                                : "ended at " + cell(flow, "finish_us", cells::microseconds));
    if (const std::uint64_t matches = flow.value("matches", 0UL); matches > 1) {
        text += fmt::format("It is one of {} that match. For another, give --job{}.\n", with_commas(matches),
                            flow["tag"].is_null() ? "" : ", or --flow tag=TAG with a tag from flows.csv");
    }
    text += causes_text(list_at(flow, "causes")) + '\n' + path_text(flow);
    return flow.contains("marks") ? text + '\n' + marks_text(flow) + '\n' + changes_text(flow) : text;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a chain of pauses is long
void add_paused_ports(std::string& text, const Json& node, std::size_t depth) {
    constexpr std::size_t most_leaves = 4;
    std::size_t leaves = 0;
    for (const Json& child : list_at(node, "pauses")) {
        if (child["pauses"].empty() && ++leaves > most_leaves) continue;
        text += fmt::format(
            "{:{}}pauses {}, {} of the time{}\n", "", 2 * depth, text_at(child, "port"),
            cell(child, "paused", cells::percent),
            child["queue_bytes"] == 0 ? "" : ", which holds " + cell(child, "queue_bytes", cells::bytes));
        add_paused_ports(text, child, depth + 1);
    }
    if (leaves > most_leaves) text += fmt::format("{:{}}and {} more\n", "", 2 * depth, leaves - most_leaves);
}

std::string pauses_text(const Json& pauses) {
    constexpr std::size_t most_trees = 4;
    const Json& trees = list_at(pauses, "trees");
    const std::string time = cell(pauses, "at_us", cells::microseconds);
    if (trees.empty()) {
        return fmt::format("No port was paused at {}.{}\n", time,
                           pauses["nearest_pause_us"].is_null()
                               ? ""
                               : fmt::format(" The nearest pause in the log began at {:.3f} us.",
                                             pauses.value("nearest_pause_us", 0.0)));
    }
    std::string text = fmt::format("Pauses at {}\n", time);
    for (std::size_t index = 0; index < std::min(most_trees, trees.size()); ++index) {
        const Json& tree = trees[index];
        const std::string kind = text_at(tree, "kind");
        text += kind == "storm" ? fmt::format("  A pause storm from {}\n", text_at(tree, "port"))
                                : fmt::format("  The queue of {} at {}{}\n",
                                              cell(tree, "queue_bytes", cells::bytes), text_at(tree, "port"),
                                              kind == "cycle" ? ", which is on a cycle of pauses" : "");
        add_paused_ports(text, tree, 2);
    }
    return text + (trees.size() > most_trees
                       ? fmt::format("  --json has {} more.\n", trees.size() - most_trees)
                       : "");
}

}  // namespace

/// A question about one flow or moment is answered without the jobs, which the document has too.
std::string explanation_text(const Json& document) {
    std::vector<std::string> parts;
    if (document["message"].is_string())
        parts.push_back(fmt::format("The run did not complete: {}\n", text_at(document, "message")));
    if (document.contains("flow")) parts.push_back(flow_text(document["flow"]));
    if (document.contains("pauses")) parts.push_back(pauses_text(document["pauses"]));
    if (!document.contains("flow") && !document.contains("pauses")) {
        for (const Json& job : list_at(document, "jobs")) parts.push_back(job_text(job));
    }
    return printable(join(parts, "\n"));
}

}  // namespace pcclab
