// What `cmake --install` and the Debian package give a user who is not root.
#include <gmock/gmock.h>

#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

/// The product is under usr/, and the user's folder is home/.
class Installation : public testing::Test {
protected:
    Installation() { succeed("chmod 755 . && mkdir -m 777 home"); }

    std::string succeed(const std::string& command, const std::vector<std::string>& arguments = {}) const {
        const Workspace::Output output = here.shell(command, arguments);
        EXPECT_EQ(output.status, 0) << command << ' ' << join(arguments, " ") << '\n'
                                    << output.out << output.err;
        return output.out;
    }

    /// It is moved afterwards, since nothing may depend on its place.
    void install() const {
        succeed(R"(umask 022; cmake --install "$1" --prefix "$PWD/first" && mv first usr)",
                {PCCLAB_BINARY_DIR});
    }

    std::string as_user(const std::string& command) const {
        return succeed(R"(
            ((EUID != 0)) || drop=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
            cd home && "${drop[@]}" env -i HOME="$PWD" PATH="$OLDPWD/usr/bin:/usr/bin:/bin" bash -ec "$1")",
                       {command});
    }

    void check_first_steps() const {
        EXPECT_NE(as_user("id -u"), "0\n");
        EXPECT_EQ(as_user("command -v pcclab"), here.path("usr/bin/pcclab\n"));
        EXPECT_THAT(as_user("pcclab compare suite/incast --firmware barre --firmware dcqcn --out both"),
                    HasSubstr("dcqcn"));
        as_user("rm both/report.html; pcclab report both");
        EXPECT_THAT(here.read("home/both/report.html"), HasSubstr("Dygraph"));
        // This one has firmware of its own to compile.
        as_user("pcclab inspect barre/fig01; pcclab firmware new mine; pcclab run mine/scenario.toml");
        EXPECT_THAT(as_user("man pcclab"), HasSubstr("pcclab firmware new"));
        for (const char* file :
             {"bash-completion/completions/pcclab", "zsh/vendor-completions/_pcclab",
              "fish/vendor_completions.d/pcclab.fish", "doc/pcclab/docs/firmware/tutorial.md",
              "pcclab/dashboards/prometheus/prometheus.yml"}) {
            as_user(std::string{"test -r ../usr/share/"} + file);
        }
        // The checkout cannot be taken away here, but nothing that was installed may know where it is.
        // A sanitiser's messages name the sources.
        const bool sanitised =
            std::string_view{PCCLAB_CXX_FLAGS}.find("-fsanitize") != std::string_view::npos;
        const Workspace::Output knowing =
            here.shell(R"(grep -rlF --exclude='*.a' --exclude="$3" -e "$1/" -e "$2/" usr)",
                       {PCCLAB_SOURCE_DIR, PCCLAB_BINARY_DIR, sanitised ? "pcclab" : ""});
        EXPECT_EQ(knowing.status, 1) << knowing.out << knowing.err;
    }

    Workspace here;
};

TEST_F(Installation, ByCMakeServesAnOrdinaryUser) {
    install();
    check_first_steps();
    // With its prefix as the user's base, as ~/.local is, Python finds the package and that finds its
    // program.
    EXPECT_EQ(as_user(R"sh(PYTHONUSERBASE=$(realpath ../usr) PATH=/usr/bin:/bin python3 -c 'if True:
                  import pcclab
                  print(pcclab.program(), len(pcclab.run("suite/incast").flows))')sh"),
              here.path("usr/bin/pcclab 8\n"));
}

TEST_F(Installation, FromTheDebianPackageServesAnOrdinaryUser) {
    succeed(R"(umask 077; cpack --config "$1/CPackConfig.cmake" -B made && dpkg-deb -x made/pcclab_*.deb .)",
            {PCCLAB_BINARY_DIR});
    check_first_steps();
    // The package is unpacked beside the system's folders, so Python must be told where it is.
    EXPECT_THAT(as_user(R"(export PYTHONPATH=../usr/lib/python3/dist-packages
                           test -r "$PYTHONPATH/pcclab/py.typed"
                           python3 -W error::UserWarning ../usr/share/doc/pcclab/examples/python/ecn_sweep.py)"),
                HasSubstr("Its 8 flows took"));
    EXPECT_TRUE(here.read("home/ecn_sweep.png").starts_with("\x89PNG"));
    EXPECT_EQ(succeed("find usr -name '*.pth'"), "");

    const std::string depends = succeed("dpkg-deb --field made/pcclab_*.deb Depends");
    EXPECT_THAT(depends, HasSubstr("gcc-riscv64-unknown-elf"));
    EXPECT_THAT(depends, HasSubstr("python3-pandas"));
    const std::string owners = succeed(R"sh(
        for library in $(objdump -p usr/bin/pcclab | awk '$1 == "NEEDED" { print $2 }'); do
            dpkg --search "*/$(gcc -print-multiarch)/$library" | sed 's/:.*//; q'
        done)sh");
    EXPECT_THAT(owners, HasSubstr("libsystemc"));
    for (const std::string& package : split(trim(owners), '\n')) EXPECT_THAT(depends, HasSubstr(package));
    EXPECT_THAT(depends, testing::Not(HasSubstr("mpi")));
    EXPECT_THAT(succeed("dpkg-deb --field made/pcclab-mpi_*.deb Depends"), HasSubstr("libopenmpi"));
    succeed("apt-get install --simulate --no-install-recommends ./made/pcclab_*.deb");
}

TEST_F(Installation, RefusesAComponentThatItLacks) {
    install();
    here.write("home/p/CMakeLists.txt",
               "cmake_minimum_required(VERSION 3.25)\nproject(p NONE)\nfind_package(pcclab REQUIRED "
               "COMPONENTS gui)");
    EXPECT_THAT(as_user("! cmake -S p -B b 2>&1"), HasSubstr("No component 'gui'"));
}

/// Returns the examples that CMake builds. The one in Python runs from the Debian package, above.
std::vector<std::string> example_folders() {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator{source_path("examples")}) {
        if (fs::exists(entry.path() / "CMakeLists.txt")) names.push_back(entry.path().filename());
    }
    std::ranges::sort(names);
    return names;
}

class Example : public Installation, public testing::WithParamInterface<std::string> {};

/// With the libraries' flags, which may ask for sanitisers. Its programs run with no pcclab on the PATH.
TEST_P(Example, BuildsAgainstTheInstallationAndRuns) {
    install();
    const std::string ran = as_user("cmake -G Ninja -S ../usr/share/doc/pcclab/examples/" + GetParam() +
                                    " -B build -D CMAKE_CXX_FLAGS='" PCCLAB_CXX_FLAGS R"( -O0'
        cmake --build build
        for program in $(find build -maxdepth 1 -type f -executable); do
            PATH=/usr/bin:/bin "$program"
            echo "ran $program"
        done)");
    EXPECT_THAT(ran, HasSubstr("ran build/"));
}

INSTANTIATE_TEST_SUITE_P(Each, Example, testing::ValuesIn(example_folders()), name_of_test);

}  // namespace
}  // namespace pcclab::test
