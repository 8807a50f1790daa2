"""Small code tables in the published layouts."""

PAIRS = """\
Sites,Site name,Group,Group name,Code,Name
"C340-C341, C349",AIRWAYS,807,FLAT TYPES,8070/2,Flat ca. in situ
"C340-C341, C349",AIRWAYS,807,FLAT TYPES,8070/3 ,Flat ca.
"C187,C199",BOWEL,814,GLAND TYPES,8140/3,Gland ca.
C619,PROSTATE,814,GLAND TYPES,8140/3,Gland ca.
"""
SUBSITES = 'C341,"Lung, top"\nC187,Sigmoid\nC189,"Large bowel, NOS"\n'
TERMS = """\
8070,0,Harmless flat growth,preferred
8070,2,Flat cancer in situ,preferred
8070,3,Old flat name [obs],alternate
8070,3,Moved name [PRE-2021 ONLY. FOR 2021+ USE CODE 8071/3],alternate
8070,3,"Cancer, flat",alternate
8070,3,Flat cancer (C34._) [2021+],preferred
8070,3,FLAT CANCER,alternate
8070,3,Scaly cancer,alternate
8077,0,Mild change,preferred
8077,2,Severe change,preferred
"""


def write_tables(directory, **tables):
    for name, text in tables.items():
        (directory / f"{name}.csv").write_bytes(text.encode())
    return [directory / f"{name}.csv" for name in tables]
