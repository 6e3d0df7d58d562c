from lanelife.server.cli.app import main

main()
