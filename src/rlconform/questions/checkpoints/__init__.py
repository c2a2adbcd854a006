"""Does a checkpoint keep all that training needs?"""
