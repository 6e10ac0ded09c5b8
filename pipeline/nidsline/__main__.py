from nidsline.cli import main

main()
