<!DOCTYPE cluster [<!ENTITY a "<a>&b;&b;</a>"><!ENTITY b SYSTEM "b.xml">]><cluster><name>&a;</name></cluster>
