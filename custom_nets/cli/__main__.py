from custom_nets.cli.main import main

main()
