<OME UUID="urn:uuid:1"><Image><Pixels DimensionOrder="XYZCT" SizeC="2" SizeZ="3" SizeT="3"
 PhysicalSizeX="0.1" PhysicalSizeY="100" PhysicalSizeYUnit="nm" PhysicalSizeZ="2">
<TiffData IFD="0" PlaneCount="6"><UUID>urn:uuid:1</UUID></TiffData>
<TiffData IFD="7" FirstC="1" FirstZ="2" FirstT="1"/>
<TiffData FirstT="2"><UUID>urn:uuid:2</UUID></TiffData></Pixels></Image><Image/></OME>
