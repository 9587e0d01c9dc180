"""The fire-dist command starts here, under a name that no file of the user's is likely to have."""

from fire_dist.packages import prefer_own_packages


def main() -> None:
    prefer_own_packages()
    from jobs import cli  # only now is `jobs` sure to be ours

    cli.main()


if __name__ == "__main__":
    main()
