#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "formats/format_table.hpp"
#include "inspect/inspect.hpp"
#include "support/named.hpp"
#include "support/text.hpp"
#include "system/table.hpp"

namespace pcclab {
namespace {

std::string description_text(const Json& value) {
    return value.is_string() ? value.get<std::string>() : (value.is_null() ? "not given" : value.dump());
}

void print_description(const Json& description) {
    Table table;
    for (const auto& item : description.items()) {
        if (item.key() == "file" || item.key() == "format" ||
            (item.value().is_structured() && item.value().empty())) {
            continue;
        }
        std::vector<std::string> parts;
        for (const auto& member : item.value().items()) {
            if (item.value().is_object()) {
                table.rows.push_back(
                    {parts.empty() ? item.key() : "", member.key() + ' ' + description_text(member.value())});
            }
            parts.push_back(description_text(member.value()));
        }
        if (!item.value().is_object()) {
            table.rows.push_back({item.key(), item.value().is_array()
                                                  ? join(parts, item.key() == "warnings" ? "; " : ", ")
                                                  : description_text(item.value())});
        }
    }
    fmt::print("{}: {}\n{}", printable(description_text(description["file"])),
               description_text(description["format"]), table.text(2));
}

struct InspectOptions {
    bool json = false;
    std::vector<std::string> files;
    std::string format;
};

int inspect_command(const InspectOptions& options) {
    const auto& [json, files, format] = options;
    int status = exit_status::done;
    Json all = Json::array();
    for (const std::string& file : files) {
        Json& description = all.emplace_back(Json{{"file", file}, {"format", nullptr}});
        try {
            description.update(inspect(file, format));
            if (!json) print_description(description);
        } catch (const InputError& error) {
            // One bad file should not hide what the others are.
            std::fflush(stdout);
            say("error", error.what());
            description["error"] = error.what();
            status = exit_status::bad_input;
        }
    }
    if (json) fmt::print("{}", to_text(files.size() == 1 ? all[0] : all));
    return status;
}

}  // namespace

void add_inspect_command(const Command& program) {
    program.add("inspect", "Say what a file is and what was understood of it", inspect_command,
                [](const Command& command, InspectOptions& options) {
                    command.option("FILE", options.files, "", "Any file or folder that pcclab reads")
                        .scenario()
                        .required();
                    command
                        .option("--format", options.format, "NAME",
                                "What the files are, in place of recognising them")
                        .one_of(names_in(file_formats()));
                });
}

}  // namespace pcclab
