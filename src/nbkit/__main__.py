"""The entry point of the `nbkit` command."""

from nbkit.system.own_process import start


def main() -> None:
    start("nbkit.cli")


if __name__ == "__main__":
    main()
