from nbkit.cli import main

main()
