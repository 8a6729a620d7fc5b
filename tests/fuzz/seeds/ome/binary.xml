<OME UUID="1"><BinaryOnly MetadataFile="ome.tif"/></OME>
