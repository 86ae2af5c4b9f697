#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/console.hpp"

namespace pcclab {

Option Option::required() const {
    return Option{*option_->required()};
}

Option Option::one_of(const std::vector<std::string>& words) const {
    return Option{*option_->check(CLI::IsMember(words))};
}

Option Option::within(int least, int most) const {
    return Option{*option_->check(CLI::Range(least, most))};
}

Option Option::at_least(double least) const {
    return Option{*option_->check(CLI::Range(least, 1e9).description(""))};
}

Option Option::existing_file() const {
    return Option{*option_->check(CLI::ExistingFile.description(""))};
}

Option Option::show_default() const {
    return Option{*option_->capture_default_str()};
}

Command Command::group(const char* name, const char* about) const {
    return Command{*app_->add_subcommand(name, about)->require_subcommand(1), *chosen_};
}

Command Command::add_action(const char* name, const char* about, bool& json,
                            std::function<int()> action) const {
    CLI::App& command = *app_->add_subcommand(name, about);
    command.callback([chosen = chosen_, own = std::move(action)] { *chosen = own; });
    command.add_flag("--json", json, "Print one JSON document and nothing else");
    return Command{command, *chosen_};
}

void Command::flag(const char* names, bool& value, const std::string& about) const {
    app_->add_flag(names, value, about);
}

void Command::flag(const char* names, const std::function<void()>& take, const std::string& about) const {
    app_->add_flag_callback(names, take, about);
}

Option Command::option(const char* names, std::string& value, const char* type,
                       const std::string& about) const {
    return Option{*app_->add_option(names, value, about)->type_name(type)};
}

Option Command::option(const char* names, int& value, const char* type, const std::string& about) const {
    return Option{*app_->add_option(names, value, about)->type_name(type)};
}

Option Command::option(const char* names, double& value, const char* type, const std::string& about) const {
    return Option{*app_->add_option(names, value, about)->type_name(type)};
}

Option Command::option(const char* names, std::vector<std::string>& values, const char* type,
                       const std::string& about) const {
    return Option{*app_->add_option(names, values, about)->type_name(type)->allow_extra_args(*names != '-')};
}

Option Command::option(const char* names, const std::function<void(const std::string&)>& take,
                       const char* type, const std::string& about) const {
    return Option{*app_->add_option_function<std::string>(names, take, about)->type_name(type)};
}

int run_command_line(std::span<char*> words, void (*declare)(const Command&)) {
    const bool json =
        std::ranges::any_of(words, [](const char* word) { return std::string_view{word} == "--json"; });
    return guarded(json, [&] {
        CLI::App app{
            "Runs NIC congestion-control firmware, as RISC-V machine code, in a simulated AI fabric.",
            "pcclab"};
        app.set_version_flag("--version", "pcclab " PCCLAB_VERSION);
        app.footer(
            "Exit status: 0 done, 1 a check failed, 2 bad input, 3 the firmware faulted, 4 the run stalled, "
            "130 interrupted.");
        std::function<int()> chosen;
        declare(Command{app, chosen});
        try {
            app.parse(static_cast<int>(words.size()), words.data());
        } catch (const CLI::Success& request) {
            return app.exit(request);
        } catch (const CLI::ParseError& error) {
            throw InputError({}, error.what(), "add --help to see the commands and options");
        }
        if (chosen) return chosen();
        std::fputs(app.help().c_str(), stderr);
        return exit_status::bad_input;
    });
}

}  // namespace pcclab
