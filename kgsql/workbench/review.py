from kgsql.workbench.base import Commands


class ReviewCommands(Commands):
    pass
